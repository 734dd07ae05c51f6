"""A day's work, which must make the same commits on any machine."""

import json

from tests.helpers import FORK, LOCAL, STUB

LOSSY = ["-c", "core.symlinks=false", "-c", "core.autocrlf=true"]
_PATCH = "--- a/forms.md\n+++ b/forms.md\n@@ -1,2 +1,2 @@\n-Form number 0 is filled in by hand.\n"
_PATCH += "+Form number 0 is printed.\n Form number 1 is filled in by hand.\n"


def a_days_work(pack, other_pack, *clones):
    """Does each step in every clone, and yields its name."""

    def run(*arguments, **options):
        for clone in clones:
            clone.run(*arguments, **options)
        return " ".join(map(str, arguments))

    def replace(path, old, new):
        for clone in clones:
            clone.replace(path, old, new)

    yield run("sync")
    yield run("fork", "pdf")
    replace(".claude/skills/pdf/SKILL.md", "Steps of pdf, point 1", "My first step")
    yield run("accept", "pdf")
    yield run("add", other_pack.url)
    yield run("undo")
    pack.write("skills/pdf/scripts/sign.sh", "#!/bin/sh\n", 0o755)
    pack.release("notes", "point 1", "point one")
    yield run("update")
    yield run("merge-upstream")
    pack.write("skills/pdf/scripts/seal.sh", "#!/bin/sh\necho\n", 0o755)
    pack.release("pdf", "Steps of pdf, point 1", "Their opening move")
    yield run("merge-upstream", status=1)
    questions = clones[0].json("resolve", "pdf")["conflicts"]
    answers = json.dumps({it["id"]: "ours" for it in questions})
    yield run("resolve", "pdf", "--answers", "-", input=answers)
    yield run("improve", "pdf", "--patch", "-", input=_PATCH)
    for clone in clones:
        clone.write(FORK, STUB)
    run("sync", status=1)
    yield run("restore", "pdf")
    yield run("new", "mine")
    yield run("disable", "notes")
    yield run("enable", "notes")
    yield run("rename", "pdf", "forms")
    yield run("undo")
    yield run("init", "--agent", "./tools/skills")
    yield run("unfork", "pdf")
    yield run("undo")
    assert all((clone / LOCAL / "pdf").exists() for clone in clones)
    yield run("init", "--copies")
    yield run("undo")
    yield run("eject")
    yield run("undo")
    yield run("remove", "mine")


def assert_alike(here, there, step):
    """`there` makes no links. Its commit, and what its agents read, are as they are `here`."""
    assert there.git("ls-tree", "-r", "HEAD") == here.git("ls-tree", "-r", "HEAD"), step
    assert there.git("status", "--porcelain") == here.git("status", "--porcelain") == "", step
    assert _served(there) == _served(here), step


def _served(project):
    return {
        (folder, skill.name, file.relative_to(skill)): file.read_bytes()
        for folder in (".agents/skills", ".claude/skills")
        for skill in (project / folder).iterdir()
        for file in skill.rglob("*")
        if file.is_file()
    }
