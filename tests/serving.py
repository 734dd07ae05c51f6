"""A web server on loopback, and a site of two skills to put on it."""

import json
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from skillman._skill.tree import EXECUTABLE, File
from skillman._sources.addresses import INDEX
from skillman._sources.sites import SCHEMA
from tests.archiving import tarred
from tests.helpers import skill_text

PDF, NEWER = skill_text("pdf"), skill_text("pdf", extra="## News\n\nUpstream added this.\n")


class Site(BaseHTTPRequestHandler):
    """Serves `pages`. A page is bytes, a status, a status with headers, or where it has moved to.

    A list of pages is served in turn, and its last from then on.
    """

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        page = self.server.pages.get(self.path, 404)
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        if self.server.login not in (None, self.headers["Authorization"]):
            page = 401
        status, headers, body = 200, {}, b""
        match page:
            case bytes():
                body = page
            case str():
                status, headers = 302, {"Location": page}
            case int():
                status = page
            case _:
                status, headers = page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler=Site, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.pages, server.asked, server.login = {}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def site():
    with serving() as server:
        yield server


def publish(site, pdf=PDF, **changes):
    script = File(b"print('fill')\n", EXECUTABLE)
    artifacts = {
        ("pdf", "archive", "/dl/pdf.tar.gz"): tarred({"SKILL.md": pdf, "fill.py": script}),
        ("notes", "skill-md", "notes/SKILL.md"): skill_text("notes").encode(),
    }
    skills = [{"name": "future", "type": "hologram"}]
    for (name, type, url), data in artifacts.items():
        site.pages[url if url[0] == "/" else f"/.well-known/agent-skills/{url}"] = data
        digest = f"sha256:{sha256(data).hexdigest()}"
        skills.append({"name": name, "type": type, "url": url, "digest": digest} | changes)
    site.pages[INDEX] = json.dumps({"$schema": SCHEMA, "skills": skills}).encode()
