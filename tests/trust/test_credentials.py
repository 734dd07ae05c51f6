"""A token in a URL is stored and printed nowhere, and the rest of the address is kept."""

import pytest

from skillman._credentials import without_credentials
from tests.helpers import in_git

TOKEN = "s3cr3t"


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("https://user:s3cr3t@host/p.git", "https://host/p.git"),
        ("https://s3cr3t@host:8443/p.git", "https://host:8443/p.git"),
        ("https://user:s3/cr@3t@host/p.git", "https://host/p.git"),
        ("ssh://git:s3cr3t@host/p.git", "ssh://git@host/p.git"),
        ("user:s3cr3t@host/p.git", "user@host/p.git"),
        ("https://host/p.zip?ref=stable&sig=s3cr3t&se=2030", "https://host/p.zip?ref=stable"),
        ("https://host/p.zip?X-Amz-Date=1&X-Amz-Signature=s3cr3t", "https://host/p.zip"),
        ("https://host/p.zip?private_token=s3cr3t&format=zip", "https://host/p.zip?format=zip"),
        ("https://host/p.zip?s3cr3t", "https://host/p.zip"),
        (f"https://host/p.zip?k={'a1B2' * 6}", "https://host/p.zip"),
    ],
)
def test_credentials_go(typed, kept):
    assert without_credentials(f"At '{typed}'. Or {typed}.") == f"At '{kept}'. Or {kept}."


@pytest.mark.parametrize(
    "address",
    [
        "git@host:owner/p.git",
        "ssh://git@host:22/p.git",
        "https://host:8443/@scope/p.tgz",
        f"https://host/p.zip?sha={'a1b2' * 10}&channel=beta",
    ],
)
def test_what_is_no_credential_stays(address):
    assert without_credentials(address) == address


@pytest.mark.parametrize("command", ["remove", "hold", "disable", "update", "log", "fork", "sync"])
@pytest.mark.parametrize("url", ["http://user:{}@127.0.0.1/p.git", "http://127.0.0.1/p.git?sig={}"])
def test_no_command_stores_or_prints_one(installed, pack, command, url):
    unknown = installed.run(command, url.format(TOKEN), status=2)
    installed.replace("skillman.toml", pack.url, "http://127.0.0.1/p.git")
    installed.commit()
    removed = installed.run("remove", url.format(TOKEN))

    assert TOKEN not in unknown.text + removed.text + installed.run("log").text
    assert not in_git(installed, TOKEN)
    records = (path for path in (installed / ".git/skillman").rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in records)
