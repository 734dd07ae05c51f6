"""A source's history is fetched only when something needs it."""

import pytest

from skillman._sources.commits import Commits
from skillman._sources.mirror import Mirror
from tests.helpers import git


def release(pack, subject):
    pack.append("skills/pdf/SKILL.md", f"\n{subject}\n")
    git(pack.root, "commit", "-qam", subject)
    return git(pack.root, "rev-parse", "HEAD").strip()


def fetched(pack, ref=None):
    mirror = Mirror(pack.url, None, None)
    mirror.fetch(ref)
    return mirror


def subjects(mirror, old, new):
    return [commit.subject for commit in Commits(mirror, old, new).touching({""})]


@pytest.mark.parametrize("ref", [None, "side", "v1", "refs/heads/side"])
def test_the_first_fetch_takes_one_commit(pack, ref):
    old, tip = release(pack, "old"), release(pack, "tip")
    git(pack.root, "branch", "side")
    git(pack.root, "tag", "-am", "v1", "v1")

    mirror = fetched(pack, ref)

    assert mirror.resolve(ref) == tip and not mirror.has(old)
    assert fetched(pack, ref).resolve(ref) == tip
    assert list(mirror.history(tip))[:2] == [tip, old]
    assert fetched(pack, ref).resolve(ref) == tip


def test_later_fetches_take_what_has_come_since(pack):
    older, old = release(pack, "older"), release(pack, "old")
    fetched(pack)
    release(pack, "one")
    new = release(pack, "two")

    mirror = fetched(pack)

    assert subjects(mirror, old, new) == ["two", "one"] and not mirror.has(older)
    assert subjects(Mirror(pack.url, None, None), older, new) == []
    assert subjects(mirror, older, new) == ["two", "one", "old"]


def test_a_branch_from_before_the_first_fetch_adds_only_its_own_commits(pack):
    release(pack, "older")
    git(pack.root, "branch", "side")
    old = release(pack, "old")
    fetched(pack)
    git(pack.root, "checkout", "-q", "side")
    pack.append("skills/notes/SKILL.md", "Aside.\n")
    git(pack.root, "commit", "-qam", "aside")
    git(pack.root, "checkout", "-q", "-")
    git(pack.root, "merge", "-q", "--no-edit", "side")

    mirror = fetched(pack)

    assert subjects(mirror, old, mirror.resolve(None)) == ["aside"]


def test_an_abbreviated_commit_is_found(pack):
    old = release(pack, "old")
    release(pack, "tip")

    assert fetched(pack, old[:9]).resolve(old[:9]) == old


def test_a_log_longer_than_a_pipe_holds(pack):
    old = release(pack, "old")
    fetched(pack)
    new = release(pack, subject := "long " * 20_000 + "one")

    assert subjects(fetched(pack), old, new) == [subject]
