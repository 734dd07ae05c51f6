"""What the real Codex, OpenCode and Gemini CLI load, also after the real `skills` installed it."""

import frontmatter
import pytest

from tests.ecosystem.clients import LISTINGS, listing, run_offline
from tests.helpers import (
    BUNDLE,
    FORK,
    LOCAL,
    Folder,
    actions,
    git,
    needs_real_pack,
    skill_text,
    skillman,
)
from tests.operations.packs import SKIPPED_BY_CODEX, TAKEN_BY_CODEX

pytestmark = pytest.mark.external

ORIGINAL, EDITED, DEGRADED = "Use for pdf work.", "Use for our own forms.", "A mere stub."


def descriptions(client, folder):
    seen = listing(client, folder)
    return {it: seen.count(it) for it in (ORIGINAL, EDITED, DEGRADED) if it in seen}


@pytest.mark.parametrize("client", LISTINGS)
@pytest.mark.parametrize("serving", [[], ["--copies"]])
def test_the_fork_once_and_after_a_quarantine_the_original(empty, pack, client, serving):
    empty.run("init", *serving)
    empty.run("add", pack.url)
    empty.run("fork", "pdf")
    empty.replace(FORK, ORIGINAL, EDITED)
    empty.run("sync")
    assert descriptions(client, empty.root) == {EDITED: 1}

    empty.write(FORK, f"---\nname: pdf\ndescription: {DEGRADED}\n---\n")
    empty.run("sync", status=1)

    assert descriptions(client, empty.root) == {ORIGINAL: 1}


@pytest.mark.parametrize("client", LISTINGS)
def test_the_users_own_fork_in_any_project(empty, pack, home, client):
    skillman("-g", "add", pack.url)
    skillman("-g", "fork", "pdf")
    Folder(home).replace(".agents/skills/pdf/SKILL.md", ORIGINAL, EDITED)

    assert descriptions(client, empty.root) == {EDITED: 1}


def install_with_skills(project, source):
    agents = ["-a", "claude-code", "-a", "codex"]
    run_offline("skills", project.root, "add", source.as_uri(), "-y", "-s", "*", *agents)


def test_the_hash_that_skills_records_is_recognised(empty, pack, tmp_path):
    """`skills` sorts paths as JavaScript's `localeCompare` does."""
    for path in ("B.md", "a.md", "_c.md", "a-b.md", "a_b.md", "a/b.md", "10.md", "9.md", "é.md"):
        pack.write(f"skills/notes/{path}", f"{path}\n")
    pack.commit()
    (tmp_path / "pack.git").symlink_to(pack.root)
    install_with_skills(empty, tmp_path / "pack.git")
    pack.release("notes", "point 1", "point one")
    empty.write(".agents/skills/notes/SKILL.md", pack.read("skills/notes/SKILL.md") + "Mine.\n")

    assert "the recorded version" in empty.run("adopt").out

    assert empty.read("skill-library/.base/notes/SKILL.md") == skill_text("notes")


@needs_real_pack
def test_an_edited_install_that_is_22_releases_behind(empty, tmp_path):
    git(tmp_path, "clone", "-q", BUNDLE, "superpowers.git")
    upstream = Folder(tmp_path / "superpowers.git")
    upstream.git("checkout", "-q", "-B", "main", "v4.0.0")
    install_with_skills(empty, upstream.root)
    edited = ["brainstorming", "systematic-debugging", "writing-plans"]
    for name in edited:
        empty.append(f".claude/skills/{name}/SKILL.md", f"\n## House rules\n\nSign {name} off.\n")
    empty.write(".agents/skills/writing-plans/ours.md", "Our template.\n")
    upstream.git("checkout", "-q", "-B", "main", "v6.2.0")

    adopted = actions(empty.json("adopt"))
    empty.run("merge-upstream")

    assert sorted(name for name, action in adopted.items() if action == "fork") == edited
    assert len(adopted) == 14
    assert empty.read(f"{LOCAL}/writing-plans/ours.md") == "Our template.\n"
    for name in edited:
        assert f"## House rules\n\nSign {name} off.\n" in empty.served(name)
        assert empty.read(f"skill-library/.base/{name}/SKILL.md") == upstream.read(
            f"skills/{name}/SKILL.md"
        )
    empty.run("check")
    for client in LISTINGS:
        seen = listing(client, empty.root)
        for name in adopted:
            assert seen.count(frontmatter.loads(empty.served(name))["description"][:60]) == 1


def test_codex_skips_the_frontmatter_that_doctor_says(empty):
    texts = SKIPPED_BY_CODEX | TAKEN_BY_CODEX
    for name, text in texts.items():
        empty.write(f".agents/skills/{name}/SKILL.md", text)

    seen = listing("codex", empty.root)

    assert {name for name in texts if f"/{name}/SKILL.md" in seen} == TAKEN_BY_CODEX.keys()
