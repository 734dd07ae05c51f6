"""Archives and sites as sources, from a server on loopback."""

import json
import shutil
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from skillman._skill import limits
from skillman._skill.tree import EXECUTABLE, File
from skillman._sources.addresses import INDEX
from skillman._sources.sites import SCHEMA
from tests.archiving import tarred, zipped
from tests.helpers import FORK, UPSTREAM, Project, actions, assert_clone_passes, in_git, skill_text

PDF, NEWER = skill_text("pdf"), skill_text("pdf", extra="## News\n\nUpstream added this.\n")


class Site(BaseHTTPRequestHandler):
    """A page is bytes, a status, or the text of where it has moved to."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        page = self.server.pages.get(self.path, 404)
        self.send_response(page if isinstance(page, int) else 302 if isinstance(page, str) else 200)
        if isinstance(page, str):
            self.send_header("Location", page)
        self.end_headers()
        self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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


@pytest.mark.parametrize(("file", "packed"), [("pdf.skill", zipped), ("pdf.tar.gz", tarred)])
def test_an_archive_is_updated_and_merged_as_a_repository_is(empty, tmp_path, file, packed):
    (tmp_path / file).write_bytes(packed({"pdf/SKILL.md": PDF}))
    empty.run("add", tmp_path / file)
    empty.run("fork", "pdf")
    empty.replace(FORK, "Setup of pdf, point 1", "My own first point")
    assert actions(empty.json("update")) == {}

    (tmp_path / file).write_bytes(packed({"pdf/SKILL.md": NEWER}))

    assert actions(empty.json("merge-upstream")) == {"pdf": "merged"}
    assert empty.served("pdf") == NEWER.replace("Setup of pdf, point 1", "My own first point")
    assert_clone_passes(empty)


def test_everybody_gets_the_same_pin_for_the_same_files(empty, site, tmp_path, home):
    site.pages |= {"/kit.zip": "/v1", "/v1": zipped({"kit-1/skills/pdf/SKILL.md": PDF})}
    empty.run("add", f"{site.url}/kit.zip")
    shutil.rmtree(home / ".cache")
    site.pages["/v1"] = tarred({"kit-2/skills/pdf/SKILL.md": PDF})

    other = Project(tmp_path / "other")
    other.run("add", f"{site.url}/kit.zip")

    assert other.read("skillman.lock") == empty.read("skillman.lock")


def test_a_digest_in_the_address_admits_no_other_bytes(empty, site, home):
    site.pages["/pdf.zip"] = data = zipped({"pdf/SKILL.md": PDF})
    empty.run("add", f"{site.url}/pdf.zip#sha256={sha256(data).hexdigest()}")
    site.pages["/pdf.zip"] = zipped({"pdf/SKILL.md": NEWER})
    assert actions(empty.json("update")) == {}

    shutil.rmtree(home / ".cache")

    assert "does not match its digest" in empty.run("update", status=2).err
    assert empty.served("pdf") == PDF


def test_a_site_is_followed_and_only_what_changed_is_downloaded(empty, site):
    publish(site)
    assert actions(empty.json("add", site.url, "--as", "site")) == {
        "pdf": "added",
        "notes": "added",
    }
    assert empty.snapshot()[f"{UPSTREAM}/site/pdf/fill.py"] == (b"print('fill')\n", True)
    publish(site, NEWER)
    site.asked.clear()

    assert actions(empty.json("update")) == {"pdf": "updated"}

    assert [path for path, _ in site.asked] == [INDEX, "/dl/pdf.tar.gz"]
    assert empty.served("pdf") == NEWER


def test_an_older_index_lists_files(empty, site):
    index = {"skills": [{"name": "pdf", "files": ["SKILL.md", "more/a b.md"]}]}
    pages = {"index.json": json.dumps(index), "pdf/SKILL.md": PDF, "pdf/more/a%20b.md": "More."}
    site.pages = {f"/.well-known/skills/{path}": text.encode() for path, text in pages.items()}
    empty.run("add", site.url)
    assert empty.served("pdf", "more/a b.md") == "More."


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"digest": "sha256:" + "0" * 64}, "does not match its digest"),
        ({"digest": "md5:00"}, "is not sha256:HEX"),
        ({"digest": None}, "is not an index of skills"),
        ({"name": "../pdf"}, "cannot be a folder's name"),
        ({"url": "file:///nonexistent/pdf.zip"}, "cannot be fetched"),
        ({"url": "/gone"}, "HTTP 404"),
    ],
)
def test_a_bad_release_of_a_site_changes_nothing(empty, site, changes, reason):
    publish(site)
    empty.run("add", site.url)
    before = empty.snapshot()
    publish(site, NEWER, **changes)

    assert reason in empty.run("update", status=2).err
    assert empty.snapshot() == before


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (404, "The site lists no skills"),
        (403, "It is private"),
        (INDEX, "redirects"),
        (b"<html>", "is not an index of skills"),
        (b'{"$schema": "v9", "skills": []}', "Upgrade skillman"),
        (b'{"skills": [{"name": "pdf", "files": ["../../x"]}]}', "not those of a folder"),
        (b" " * 2000, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_site_leaves_nothing_behind(empty, site, page, reason, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    site.pages[INDEX] = page
    assert reason in empty.run("add", site.url, status=2).err
    assert list(empty.root.iterdir()) == []


def test_a_token_is_sent_and_never_stored(empty, site):
    publish(site)
    result = empty.run("add", site.url.replace("//", "//me:hunter2@"))
    assert all(authorization for _, authorization in site.asked)
    assert "hunter2" not in result.text and not in_git(empty, "hunter2")


def test_an_update_asks_for_the_same_address_without_its_credentials(empty, site):
    stable = zipped({"pdf/SKILL.md": PDF})
    site.pages |= {"/pack.zip?ref=stable&token=s3cr3t": stable, "/pack.zip?ref=stable": stable}
    site.pages["/pack.zip"] = zipped({"pdf/SKILL.md": NEWER})
    empty.run("add", f"{site.url}/pack.zip?ref=stable&token=s3cr3t")

    empty.run("update")

    assert site.asked[-1][0] == "/pack.zip?ref=stable"
    assert empty.served("pdf") == PDF and not in_git(empty, "s3cr3t")
