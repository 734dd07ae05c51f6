"""What stands between a person and a source: busy servers, logins, proxies and their own git."""

import os
import shutil
import ssl
import subprocess
import sys
from base64 import b64encode
from email.utils import formatdate
from socketserver import StreamRequestHandler
from types import SimpleNamespace

import pytest

from skillman._sources import web
from skillman._sources.addresses import INDEX
from tests.archiving import zipped
from tests.helpers import Folder, actions, in_git
from tests.serving import NEWER, PDF, Site, publish, serving

ARCHIVE = zipped({"pdf/SKILL.md": PDF})
SECRET = "s3cr3t"
LOGIN = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait before a retry. None is spent, and the clock stands at zero."""
    waits = []
    monkeypatch.setattr(web, "time", SimpleNamespace(sleep=waits.append, time=lambda: 0))
    return waits


def assert_secret_is_nowhere(project, home, result):
    assert SECRET not in result.text and not in_git(project, SECRET)
    for file in [*project.root.rglob("*"), *(home / ".cache").rglob("*")]:
        assert not file.is_file() or SECRET.encode() not in file.read_bytes(), file


@pytest.mark.parametrize(
    ("status", "retry_after", "expected"),
    [
        (429, "7", [7, 7]),
        (503, "0", [0, 0]),
        (429, formatdate(30, usegmt=True), [30, 30]),
        (429, "soon", [1, 2]),
    ],
)
def test_a_busy_server_is_asked_again(empty, site, waits, status, retry_after, expected):
    busy = (status, {"Retry-After": retry_after})
    site.pages["/pdf.zip"] = [busy, busy, ARCHIVE]
    empty.run("add", f"{site.url}/pdf.zip")
    assert (empty.served("pdf"), waits) == (PDF, expected)


def test_a_long_wait_is_left_to_the_person(empty, site, waits):
    site.pages[INDEX] = (429, {"Retry-After": "3600"})
    assert "Try again in 3,600 seconds" in empty.run("add", site.url, status=2).err
    assert (len(site.asked), waits) == (1, [])


def test_a_server_that_stays_busy_is_not_asked_for_each_skill(empty, site, waits):
    publish(site)
    site.pages["/dl/pdf.tar.gz"] = 429
    assert "HTTP 429" in empty.run("add", site.url, status=2).err
    assert [path for path, _ in site.asked] == [INDEX] + ["/dl/pdf.tar.gz"] * 4


@pytest.mark.parametrize("path", ["/pdf.zip?v=1&", "/get/pdf?v=1&", "/get?", "/pdf/SKILL.md?"])
def test_update_takes_a_fresh_signed_address(empty, site, home, path):
    def sign(signature, text):
        page = text.encode() if "SKILL" in path else zipped({"pdf/SKILL.md": text})
        signed = f"{path}X-Amz-Date={len(text)}&X-Amz-Signature={signature}"
        site.pages = {path[:-1]: 403, signed: page}
        return site.url + signed

    added = empty.run("add", sign(f"old{SECRET}", PDF))
    assert_secret_is_nowhere(empty, home, added)
    fresh = sign(f"new{SECRET}", NEWER)
    assert "a fresh address" in empty.run("update", status=2).err

    updated = empty.run("update", fresh)

    assert empty.served("pdf") == NEWER
    assert_secret_is_nowhere(empty, home, updated)


@pytest.mark.parametrize("path", ["/pdf.zip", "/get", ""])
def test_a_login_comes_from_netrc(empty, site, home, path):
    publish(site)
    site.pages[path], site.login = ARCHIVE, LOGIN
    (home / ".netrc").write_bytes(f"machine 127.0.0.1\r\nlogin ann password {SECRET}\r\n".encode())

    result = empty.run("add", site.url + path)
    empty.run("update")

    assert empty.served("pdf") == PDF
    assert_secret_is_nowhere(empty, home, result)


def test_netrcs_default_login_is_sent_to_nobody(empty, site, home):
    site.pages["/pdf.zip"] = ARCHIVE
    (home / ".netrc").write_text(f"default login ann password {SECRET}\n")
    empty.run("add", f"{site.url}/pdf.zip")
    assert site.asked == [("/pdf.zip", None)]


def test_a_login_goes_unencrypted_only_where_the_person_sent_it(empty, site, home):
    (home / ".netrc").write_text(f"machine 127.0.0.1 login ann password {SECRET}\n")
    with serving() as other:
        site.pages["/pdf.zip"], other.pages["/pdf.zip"] = f"{other.url}/pdf.zip", ARCHIVE
        empty.run("add", f"{site.url}/pdf.zip")
    assert (site.asked, other.asked) == ([("/pdf.zip", LOGIN)], [("/pdf.zip", None)])


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_redirect_to_a_private_server_with_its_own_authority(empty, site, home, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=a"
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *address], cwd=home, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(home / "cert.pem", home / "key.pem")
    (home / ".netrc").write_text(f"machine 127.0.0.1 login ann password {SECRET}\n")
    with serving(tls=tls) as private:
        private.pages["/pdf.zip"], private.login = ARCHIVE, LOGIN
        site.pages["/pdf.zip"] = f"{private.url}/pdf.zip"
        assert "SSL_CERT_FILE" in empty.run("add", f"{site.url}/pdf.zip", status=2).err

        monkeypatch.setenv("SSL_CERT_FILE", str(home / "cert.pem"))

        assert actions(empty.json("add", f"{site.url}/pdf.zip")) == {"pdf": "added"}


def test_a_broken_netrc_matters_only_to_a_private_source(empty, site, home):
    site.pages["/pdf.zip"] = ARCHIVE
    (home / ".netrc").write_text(f"machine 127.0.0.1 login ann password my {SECRET}\n")
    empty.run("add", f"{site.url}/pdf.zip")
    site.login = LOGIN

    error = empty.run("update", status=2).err

    assert ".netrc was not used" in error and SECRET not in error


class SocksProxy(Site):
    """Accepts a SOCKS5 connection, and then plays the server that was asked for."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(10)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


class NoProxy(StreamRequestHandler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")


def test_a_socks_proxy_is_used(empty, site, monkeypatch):
    pytest.importorskip("socksio")
    with serving(SocksProxy) as proxy:
        proxy.pages["/pdf.zip"] = ARCHIVE
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
        assert actions(empty.json("add", f"{site.url}/pdf.zip")) == {"pdf": "added"}
    assert site.asked == []


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "http"])
@pytest.mark.parametrize("path", ["/pdf.zip", "/pack.git"])
def test_a_proxy_that_does_not_work_is_named(empty, site, monkeypatch, scheme, path):
    with serving(NoProxy) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http://", f"{scheme}://ann:{SECRET}@"))
        error = empty.run("add", site.url + path, status=2).err
    assert "ALL_PROXY" in error and SECRET not in error


def test_a_socks_proxy_without_its_library_is_named(empty, site, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", site.url.replace("http", "socks5"))
    assert "`socksio` is not installed" in empty.run("add", site.url, status=2).err


@pytest.mark.parametrize(("file", "reason"), [("absent", "is not a file"), ("junk", "holds no")])
def test_a_wrong_certificate_file_is_named(empty, site, home, monkeypatch, file, reason):
    (home / "junk").write_text("No certificate.")
    monkeypatch.setenv("SSL_CERT_FILE", str(home / file))
    error = empty.run("add", site.url.replace("http", "https"), status=2).err
    assert f"SSL_CERT_FILE names {home / file}, which {reason}" in error


def test_an_old_git_is_named(empty, pack, tmp_path, monkeypatch):
    old = Folder(tmp_path / "old")
    script = f"""#!/bin/sh
case "$*" in
  --version) echo "git version 2.27.0" ;;
  *--no-write-fetch-head*) echo "error: unknown option" >&2; exit 129 ;;
  *) exec "{shutil.which("git")}" "$@" ;;
esac
"""
    old.write("git", script, 0o755)
    monkeypatch.setenv("PATH", str(old), prepend=os.pathsep)

    error = empty.run("add", pack.url, status=2).err

    assert "needs git 2.29 or newer, and this is 2.27.0" in error and "network" not in error


@pytest.mark.parametrize("form", ["url", "bundle"])
def test_a_sha256_source_is_named_and_its_clone_can_be_added(empty, tmp_path, form):
    source = Folder(tmp_path / "kit")
    source.git("init", "-q", "--object-format=sha256")
    source.write("pdf/SKILL.md", PDF)
    source.commit()
    source.git("bundle", "create", tmp_path / "kit.bundle", "--all")
    address = source.root.as_uri() if form == "url" else tmp_path / "kit.bundle"

    error = empty.run("add", address, status=2).err

    assert "is a SHA-256 repository" in error and "network" not in error
    assert actions(empty.json("add", source)) == {"pdf": "added"}
