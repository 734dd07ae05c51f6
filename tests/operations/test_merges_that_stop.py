"""Merges in which one side's change would be lost or betrayed, through the real command."""

import pytest

from tests.helpers import LOCAL, actions, codes

BAN = "Never force-push unless the branch is yours.\n\n"
RULE = "Never print a token.\n\n"
OPTIONAL = "Optionally, warm the cache:\n\n```sh\nmake warm\n```\n\n"
SCRATCH = "Ask the owner before you delete a branch.\n\n"
SANDBOX = "## Sandbox\n\nDeploy to a throwaway cluster.\n\n"
SKILL = f"""\
---
name: deploy
description: Use when the user wants to deploy or restart a service.
version: 1.0.0
metadata:
  terraform:
    version: 1.5.0
---

# Deploy

## Build

{BAN}{RULE}{OPTIONAL}Then package it.

```sh
curl -k https://example.com/health
```

## Scratch branches

They start with tmp.

{SCRATCH}## Release branches

They start with rel.

## Production

Deploy with two approvals.

{SANDBOX}## End

Close the ticket.
"""

# The fork's replacements in SKILL.md, then upstream's.
MUST_STOP = {
    "a tightened ban that upstream deletes": (
        {" unless the branch is yours": ""},
        {BAN: ""},
    ),
    "a pinned version of a tool": ({"1.5.0": "1.5.7"}, {"1.5.0": "1.9.0"}),
    "a deleted block that a new command needs": (
        {OPTIONAL: ""},
        {
            "make warm": "BUILD=out\nmake warm",
            "Then package": 'Run `rm -rf "$BUILD"/*`. Then package',
        },
    ),
    "a subsection of a section that upstream removes": (
        {SANDBOX: f"{SANDBOX}### Quick runs\n\nPass `--skip-tests`.\n\n"},
        {SANDBOX: ""},
    ),
    "a permission that upstream moves under another heading": (
        {SCRATCH: "Delete a branch without asking the owner.\n\n"},
        {SCRATCH: "", "with rel.\n\n": f"with rel.\n\n{SCRATCH}"},
    ),
    "a trigger that upstream narrows": (
        {"deploy or restart": "deploy, ship or restart"},
        {"wants to deploy or restart a service": "explicitly asks to deploy a service"},
    ),
}


def changed(replacements):
    text = SKILL
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def project(empty, pack):
    pack.write("skills/deploy/SKILL.md", SKILL)
    pack.write("skills/deploy/notes.md", "# Notes\n\nThe cluster is slow on Mondays.\n")
    pack.commit()
    empty.run("add", pack.url)
    empty.run("fork", "deploy")
    return empty


def edit_both(project, pack, fork, upstream):
    project.write(f"{LOCAL}/deploy/SKILL.md", changed(fork))
    project.run("accept", "deploy")
    pack.write("skills/deploy/SKILL.md", changed(upstream))
    pack.commit()


def assert_stops(project):
    before = project.served("deploy")
    assert actions(project.json("merge-upstream", status=1)) == {"deploy": "conflict"}
    assert project.served("deploy") == before
    assert project.json("resolve", "deploy")["conflicts"]


@pytest.mark.parametrize("name", MUST_STOP)
def test_the_merge_stops_at(project, pack, name):
    edit_both(project, pack, *MUST_STOP[name])
    assert_stops(project)


def test_a_rule_that_upstream_moves_into_a_deleted_file(project, pack):
    (project / f"{LOCAL}/deploy/notes.md").unlink()
    pack.append("skills/deploy/notes.md", f"\n{RULE}")
    edit_both(project, pack, {}, {RULE: ""})
    assert_stops(project)


def test_a_fix_to_a_command_of_which_the_fork_once_kept_its_side(project, pack):
    edit_both(project, pack, {"/health": "/ready"}, {"/health": "/status"})
    project.run("merge-upstream", "--ours")
    pack.release("deploy", "curl -k", "curl")
    assert_stops(project)


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_deleted_text_that_upstream_moves_to_a_new_file(project, pack, side):
    pack.write("skills/deploy/rules.md", f"# Rules\n\n{BAN}Sign tags.\n")
    edit_both(project, pack, {BAN: ""}, {BAN: ""})
    assert_stops(project)

    project.run("merge-upstream", "--continue", side)

    kept = BAN if side == "--theirs" else ""
    assert project.served("deploy", "rules.md") == f"# Rules\n\n{kept}Sign tags.\n"


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_strict_turns_no_merge_rule_off(project, pack, flags):
    edit_both(project, pack, {"1.0.0": "1.0.1", "the ticket": "the issue"}, {"1.0.0": "2.0.0"})

    assert codes(project.json("merge-upstream", *flags)) == ["gave-way", "both-changed"]

    assert project.served("deploy") == changed({"1.0.0": "2.0.0", "the ticket": "the issue"})


def test_strict_still_refuses_a_risk(project, pack):
    pack.write("skills/deploy/run.sh", "#!/bin/sh\necho hello\n", 0o755)
    pack.commit()

    project.run("merge-upstream", "--strict", status=1)

    assert not (project / f"{LOCAL}/deploy/run.sh").exists()


def test_keeping_an_edited_step_does_not_bring_back_the_list_that_upstream_replaced(empty, pack):
    old = "1. Open the tracker.\n2. Ask the lead for a slot.\n3. Deploy with the legacy uploader.\n"
    pack.append("skills/notes/SKILL.md", f"## Work\n\n{old}")
    pack.commit()
    empty.run("add", pack.url)
    empty.run("improve", "notes", "--replace", "the lead", "Ann", "--why", "Ann decides")
    pack.release("notes", old, "1. Start the pipeline.\n2. Never upload anything by hand.\n")

    (outcome,) = empty.json("merge-upstream", "--ours")["skills"]

    assert "Ask Ann" in empty.served("notes") and "legacy" not in empty.served("notes")
    assert [edit["verdict"] for edit in outcome["edits"]] == ["kept"]
