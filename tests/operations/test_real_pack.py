"""The main job, on 23 real releases."""

import json

import pytest

from tests.helpers import BUNDLE, LOCAL, UPSTREAM, Folder, Project, git, needs_real_pack

pytestmark = needs_real_pack


def section(name):
    return f"\n## House rules\n\nOur team signs off {name} work on Fridays.\n"


def after_frontmatter(text, addition):
    end = text.index("\n---\n") + 5
    return text[:end] + addition + text[end:]


@pytest.fixture
def upstream(tmp_path):
    git(tmp_path, "clone", "-q", BUNDLE, "superpowers")
    return Folder(tmp_path / "superpowers")


def forked_at_first_release(project, upstream, place):
    project.run("add", upstream.root.as_uri(), "--ref", "v4.0.0")
    project.run("fork", "--all")
    names = list(project.states())
    for name in names:
        project.write(f"{LOCAL}/{name}/SKILL.md", place(project.served(name), section(name)))
    project.commit()
    assert len(names) == 14
    return names


def assert_both_sides_arrived(project, names, scratch):
    """Less its added section, each fork is what forking upstream afresh would give."""
    assert project.states().items() >= dict.fromkeys(names, "fork").items()
    (scratch / "skillman.toml").write_bytes((project / "skillman.toml").read_bytes())
    fresh = Project(scratch)
    fresh.run("init")
    fresh.run("update")
    fresh.run("fork", "--all")
    for name in names:
        merged = Folder(project / f".agents/skills/{name}").snapshot()
        expected = Folder(fresh / f"{LOCAL}/{name}").snapshot()
        lines, added = project.served(name).split("\n"), section(name).split("\n")
        assert section(name).strip() in project.served(name)
        assert [it for it in lines if it not in added] == list(
            filter(None, fresh.served(name).split("\n"))
        )
        assert merged | {"SKILL.md": None} == expected | {"SKILL.md": None}


@pytest.mark.parametrize("place", [after_frontmatter, str.__add__])
def test_every_release_merges_unattended(empty, upstream, tmp_path, place):
    names = forked_at_first_release(empty, upstream, place)
    releases = upstream.git("tag", "--sort=version:refname").split()
    assert (len(releases), releases[-1]) == (23, "v6.2.0")

    for release in releases[1:]:
        empty.run("update", "superpowers", "--ref", release)
        empty.run("merge-upstream", "--no-fetch")

        assert empty.states().items() >= dict.fromkeys(names, "fork").items()
        for name in names:
            assert section(name).strip() in empty.served(name)
            assert not any(
                b"\n<<<<<<< " in data
                for data, _ in Folder(empty / f".agents/skills/{name}").snapshot().values()
            )

    assert_both_sides_arrived(empty, names, Folder(tmp_path / "fresh").root)
    empty.run("check")


def test_in_a_shallow_crlf_clone_after_history_was_rewritten(
    empty, upstream, tmp_path, monkeypatch
):
    names = forked_at_first_release(empty, upstream, after_frontmatter)
    upstream.git("checkout", "-q", "--orphan", "rewritten", "v6.2.0")
    upstream.commit()
    for ref in upstream.git("for-each-ref", "--format=%(refname)").split():
        if ref != "refs/heads/rewritten":
            upstream.git("update-ref", "-d", ref)
    clone = empty.clone(tmp_path / "clone", "--depth=1", "-c", "core.autocrlf=true")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another-machine"))

    clone.run("update", "--ref", "rewritten")
    clone.run("merge-upstream")

    assert_both_sides_arrived(clone, names, Folder(tmp_path / "fresh").root)
    for name in names:
        record = json.loads(clone.read(f"{LOCAL}/{name}.provenance.json"))
        assert clone.git("rev-parse", f"refs/skillman/base/{name}") == record["base"]["commit"]
        assert (
            clone.git("rev-parse", f"HEAD:{UPSTREAM}/superpowers/{name}") == record["base"]["tree"]
        )
