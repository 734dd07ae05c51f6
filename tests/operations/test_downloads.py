"""Archives and sites as sources, from a server on loopback."""

import json
import shutil
import subprocess
from hashlib import sha256

import pytest

from skillman._skill import limits
from skillman._sources.addresses import INDEX
from tests.archiving import tarred, zipped
from tests.helpers import (
    FORK,
    UPSTREAM,
    Folder,
    Project,
    actions,
    assert_clone_passes,
    in_git,
    skill_text,
)
from tests.serving import NEWER, PDF, publish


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
        ({"digest": None}, "`digest` is missing"),
        ({"name": "../pdf"}, "cannot be a folder's name"),
    ],
)
def test_a_site_with_no_good_skill_changes_nothing(empty, site, changes, reason):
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


def change_entry(site, key, **changes):
    index = json.loads(site.pages[INDEX])
    next(entry for entry in index["skills"] if entry["name"] == key).update(changes)
    site.pages[INDEX] = json.dumps(index).encode()


def refusals(report):
    return [notice["message"] for notice in report["notices"] if notice["code"] == "refused-skill"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"digest": "sha256:" + "0" * 64}, "does not match its digest"),
        ({"digest": "md5:00"}, "is not sha256:HEX"),
        ({"type": None}, "`type` is missing"),
        ({"url": "file:///nonexistent/pdf.zip"}, "cannot be fetched"),
        ({"url": "/gone"}, "HTTP 404"),
    ],
)
def test_one_bad_skill_of_a_site_is_refused_by_name(empty, site, changes, reason):
    publish(site)
    change_entry(site, "pdf", **changes)

    report = empty.json("add", site.url)

    assert actions(report) == {"notes": "added"}
    [refusal] = refusals(report)
    assert refusal.startswith("pdf is refused") and reason in refusal


def test_a_refused_skill_of_a_site_keeps_its_last_good_version(empty, site):
    publish(site)
    empty.run("add", site.url)
    publish(site, NEWER)
    del site.pages["/dl/pdf.tar.gz"]

    report = empty.json("update")

    assert "its last good version stays" in refusals(report)[0]
    empty.run("add", site.url, "--skill", "notes")
    assert empty.served("pdf") == PDF
    assert_clone_passes(empty)
    publish(site, NEWER)
    assert actions(empty.json("update")) == {"pdf": "updated"}


def test_asking_for_a_refused_skill_gives_its_reason(empty, site):
    publish(site)
    del site.pages["/dl/pdf.tar.gz"]
    assert "HTTP 404" in empty.run("add", site.url, "--skill", "pdf", status=2).err


def publish_older(site, **texts):
    index = {"skills": [{"name": name, "files": ["SKILL.md"]} for name in texts]}
    site.pages["/.well-known/skills/index.json"] = json.dumps(index).encode()
    for name, text in texts.items():
        site.pages[f"/.well-known/skills/{name}/SKILL.md"] = text.encode()


@pytest.mark.parametrize("newer", [403, 410, b"\n<!DOCTYPE html><p>Hello", b'{"error": "none"}'])
def test_the_older_index_is_tried_where_there_is_no_newer(empty, site, newer):
    site.pages[INDEX] = newer
    publish_older(site, pdf=PDF, notes="<!doctype html><title>Not found</title>")

    report = empty.json("add", site.url)

    assert actions(report) == {"pdf": "added"}
    assert "gives a web page" in refusals(report)[0]


@pytest.mark.parametrize("newer", [500, b'{"skills": [{"na'])
def test_a_passing_failure_does_not_bring_back_an_older_index(empty, site, newer):
    publish(site, NEWER)
    publish_older(site, pdf=PDF)
    empty.run("add", site.url)
    site.pages[INDEX] = newer

    empty.run("update", status=2)

    assert empty.served("pdf") == NEWER


@pytest.mark.parametrize(
    ("path", "packed"),
    [
        ("/skills/pdf/SKILL.md", str.encode),
        ("/skills/pdf/skill.md?ref=main", str.encode),
        ("/get/pdf", lambda text: zipped({"pdf/SKILL.md": text})),
        ("/pdf?id=7", lambda text: tarred({"kit-1/pdf/SKILL.md": text})),
    ],
)
def test_a_file_at_any_address_is_installed_and_followed(empty, site, home, path, packed):
    site.pages[path] = packed(PDF)
    assert actions(empty.json("add", site.url + path)) == {"pdf": "added"}
    assert (empty / f"{UPSTREAM}/pdf/pdf/SKILL.md").exists()
    site.pages[path] = packed(NEWER)
    shutil.rmtree(home / ".cache")
    site.asked.clear()

    assert actions(empty.json("update", site.url + path)) == {"pdf": "updated"}

    assert [asked for asked, _ in site.asked] == [path]
    assert empty.served("pdf") == NEWER


def test_an_archive_with_no_extension_takes_a_digest(empty, site):
    site.pages["/get"] = data = zipped({"pdf/SKILL.md": PDF})
    assert "its digest" in empty.run("add", f"{site.url}/get#sha256={'0' * 64}", status=2).err
    empty.run("add", f"{site.url}/get#sha256={sha256(data).hexdigest()}")
    assert empty.served("pdf") == PDF


@pytest.mark.parametrize("path", ["/docs/v2", "/docs/v2/"])
def test_a_site_below_a_path(empty, site, path):
    publish_older(site, pdf=PDF)
    site.pages = {f"/docs/v2{page}": data for page, data in site.pages.items()}
    site.pages[path] = b"<html>Our docs</html>"

    assert actions(empty.json("add", site.url + path)) == {"pdf": "added"}
    assert actions(empty.json("remove", site.url + path)) == {"pdf": "removed"}


def test_a_repository_on_the_web_is_still_a_repository(empty, site, pack):
    pack.git("update-server-info")
    for file in filter(lambda path: path.is_file(), (pack / ".git").rglob("*")):
        site.pages[f"/team/pack/{file.relative_to(pack / '.git')}"] = file.read_bytes()
    site.pages["/team/pack/info/refs?service=git-upload-pack"] = site.pages["/team/pack/info/refs"]
    site.pages["/team/pack"] = zipped({"other/SKILL.md": skill_text("other")})

    report = empty.json("add", f"{site.url}/team/pack")

    assert actions(report) == {"pdf": "added", "notes": "added"}


@pytest.mark.parametrize(
    ("path", "page", "reason"),
    [
        ("/a/b", 404, "Nor is it a site, or an archive"),
        ("/a/b", 403, ".netrc"),
        ("/a/b", zipped({"../x": ""}), "not safe to write"),
        ("/a/b", b"PK\3\4 and no more", "is damaged"),
        ("/pdf/SKILL.md", b"<!DOCTYPE html><title>Sign in</title>", "gives a web page"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_address_with_no_skill_says_why(empty, site, path, page, reason):
    publish(site)
    site.pages[f"{path}?sig=s3cr3t"] = page

    error = empty.run("add", f"{site.url}{path}?sig=s3cr3t", status=2).err

    assert reason in error and "s3cr3t" not in error
    assert list(empty.root.iterdir()) == []


@pytest.mark.parametrize("typed", ["download", "pdf/SKILL.md"])
def test_a_local_file_needs_no_extension(empty, tmp_path, typed):
    files = Folder(tmp_path / "files")
    files.write("download", zipped({"pdf/SKILL.md": PDF}))
    files.write("pdf/SKILL.md", PDF)
    assert actions(empty.json("add", files / typed)) == {"pdf": "added"}


def test_a_local_file_is_a_bundle_or_an_archive_by_its_bytes(empty, pack, tmp_path):
    (tmp_path / "kit.7z").write_bytes(b"7z\xbc\xaf")
    assert "is not a zip, tar or tar.gz" in empty.run("add", tmp_path / "kit.7z", status=2).err
    pack.git("bundle", "create", tmp_path / "saved", "--all")
    assert actions(empty.json("add", tmp_path / "saved")) == {"pdf": "added", "notes": "added"}


@pytest.mark.parametrize("packer", [["zip", "-qry"], ["zip", "-qr"], ["tar", "czf"]], ids=" ".join)
def test_a_working_folder_as_people_pack_it(empty, tmp_path, packer):
    if not shutil.which(packer[0]):
        pytest.skip(f"{packer[0]} is not installed")
    work = Folder(tmp_path / "work")
    work.write("pdf/SKILL.md", PDF)
    work.write("pdf/références/café.md", "Noir.")
    work.write("python3", "An interpreter.")
    work.write("pdf/.venv/pyvenv.cfg", "home = /usr/bin\n")
    (work / "pdf/.venv/python").symlink_to(work / "python3")
    subprocess.run([*packer, "packed", "pdf"], cwd=work.root, check=True)

    empty.run("add", next(work.root.glob("packed*")))

    assert empty.served("pdf", "références/café.md") == "Noir."
    assert not [path for path in empty.snapshot() if ".venv" in path]
