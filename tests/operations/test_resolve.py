"""A fork follows upstream: what overlaps is asked, and anyone can answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import FORK, LOCAL, actions, codes, skill_text
from tests.mutations import ODD

LINE = "Steps of pdf, point 2: do it with care, and in order."
MINE, THEIRS = "Steps of pdf, point 2: use tool-b.", "Steps of pdf, point 2: run tool-c twice."
SKILL = "skills/pdf/SKILL.md"


def questions(project):
    return project.json("resolve", "pdf")["conflicts"]


def answer(project, answers, *flags, status=0):
    return project.json(
        "resolve", "pdf", "--answers", "-", *flags, input=json.dumps(answers), status=status
    )


@pytest.fixture
def rivals(forked, pack):
    forked.replace(FORK, LINE, MINE)
    pack.replace(SKILL, LINE, THEIRS)
    pack.commit("Prefer tool-c")
    pack.replace(SKILL, "Checks of pdf, point 3", "Only theirs")
    pack.commit("Reword a check")
    return forked


@pytest.fixture
def waiting(rivals):
    rivals.run("merge-upstream", status=1)
    return rivals


@pytest.mark.parametrize("flags", [[], ["--strict"], ["--line-only"]])
def test_a_passage_that_the_fork_kept_is_asked_about_at_upstreams_next_change(rivals, pack, flags):
    rivals.run("merge-upstream", "--ours")
    pack.release("pdf", "tool-c twice", "tool-d thrice")

    assert actions(rivals.json("merge-upstream", *flags, status=1)) == {"pdf": "conflict"}

    assert MINE in rivals.served("pdf")
    rivals.run("merge-upstream", "--theirs")
    assert rivals.run("diff", "pdf").out == ""


def test_with_no_merge_waiting_there_is_nothing_to_answer(forked):
    assert questions(forked) == []
    assert actions(answer(forked, {})) == {"pdf": "unchanged"}
    assert "No merge" in answer(forked, {"3f9a1c2e": "ours"}, status=2)["error"]["message"]


def test_a_question_says_where_and_why(waiting):
    (question,) = questions(waiting)

    assert question == {
        "id": question["id"],
        "path": "SKILL.md",
        "line": 20,
        "section": "Steps",
        "base": f"{LINE}\n",
        "fork": f"{MINE}\n",
        "upstream": f"{THEIRS}\n",
        "commits": ["Prefer tool-c"],
        "edits": [waiting.json("edits")["edits"][0]["id"]],
        "counterpart": {"path": "SKILL.md", "section": "Steps", "text": f"{THEIRS}\n"},
        "remark": "",
    }
    assert "commit: Prefer tool-c" in waiting.run("resolve", "pdf").out


def test_answers_may_come_one_by_one_and_each_id_serves_once(rivals, pack):
    rivals.write(f"{LOCAL}/pdf/logo.png", b"\0mine")
    pack.write("skills/pdf/logo.png", b"\0theirs")
    pack.commit()
    rivals.run("merge-upstream", status=1)
    passage, logo = (it["id"] for it in questions(rivals))

    answer(rivals, {passage: {"text": "Steps of pdf, point 2: run tool-b twice."}}, status=1)
    refused = answer(rivals, {logo: "ours", passage: "ours"}, status=2)
    report = answer(rivals, {logo: "theirs"})

    assert "no open question" in refused["error"]["message"]
    assert "run tool-b twice.\n\n" in rivals.served("pdf") and "Only theirs" in rivals.served("pdf")
    assert [(it["path"], it["action"]) for it in report["skills"][0]["files"]] == [
        ("SKILL.md", "merged"),
        ("logo.png", "theirs"),
    ]
    assert rivals.served("pdf", "logo.png") == "\0theirs"


def test_the_report_names_what_a_written_answer_leaves_out(waiting):
    text = "Steps of pdf, point 2: use tool-b or tool-c."

    report = answer(waiting, {questions(waiting)[0]["id"]: {"text": text}})

    assert [it["message"] for it in report["notices"]] == [
        'the answer in SKILL.md (Steps) leaves out of upstream\'s text: "run", "twice."'
    ]


@pytest.mark.parametrize(
    "wrong",
    [
        "mine",
        None,
        {"text": 1},
        {"text": "<<<<<<< fork\n"},
        {"text": "(rest unchanged)"},
        {"text": "\ud800"},
    ],
)
def test_a_bad_answer_is_refused(waiting, wrong):
    before = questions(waiting)

    answer(waiting, {before[0]["id"]: wrong}, status=2)

    assert questions(waiting) == before


SCRAPS = st.lists(st.sampled_from(["---", "\n", "\r", "```", "# ", "=======", "Go.", "\x1b", "é"]))


@settings(max_examples=30)
@given(st.sampled_from(ODD) | st.fixed_dictionaries({"text": st.text() | SCRAPS.map("".join)}))
def test_any_answer_is_taken_or_refused_and_loses_nothing_else(waiting, anything):
    (question,) = questions(waiting)

    report = answer(waiting, {question["id"]: anything}, status=None)

    if report.get("operation"):
        assert "Setup of pdf, point 3" in waiting.read(FORK)
        assert "<<<<<<<" not in waiting.served("pdf")
        waiting.run("undo", status=None)
    assert MINE in waiting.served("pdf") and questions(waiting) == [question]


def test_answers_that_are_no_json_object_are_refused(waiting):
    for text in ("{", "[]", "\xff"):
        waiting.run("resolve", "pdf", "--answers", "-", input=text, status=2)


def test_an_answer_may_not_break_the_frontmatter(forked, pack):
    forked.replace(FORK, "name: pdf\n", "name: pdf\nmodel: mine\n")
    pack.release("pdf", "name: pdf\n", "name: pdf\nmodel: theirs\n")
    forked.run("merge-upstream", status=1)

    for wrong in ("both", {"text": "model: [\n"}):
        refused = answer(forked, {questions(forked)[0]["id"]: wrong}, status=2)
        assert "would not parse" in refused["error"]["message"]


def test_upstreams_changes_to_what_the_fork_deleted_are_asked_about(forked, pack):
    forked.replace(FORK, f"{LINE}\n\n", "")
    forked.replace(FORK, "Use for pdf work.", "Mine alone.")
    (forked / f"{LOCAL}/pdf/forms.md").unlink()
    forked.run("accept", "pdf")
    pack.append("skills/pdf/forms.md", "One more form.\n")
    pack.replace(SKILL, "Use for pdf work.", "Use for pdf files.")
    pack.release("pdf", LINE, THEIRS)
    before = forked.served("pdf")

    forked.run("merge-upstream", status=1)
    assert forked.served("pdf") == before

    asked = questions(forked)
    assert [it["section"] for it in asked] == [
        "frontmatter: description",
        "Steps",
        "the whole file: deleted in the fork, changed upstream",
    ]
    answer(forked, {it["id"]: "theirs" for it in asked})
    assert forked.run("diff", "pdf").out == "" and questions(forked) == []


@pytest.mark.parametrize(
    "steps",
    [
        [["--ours", "--accept-loss"]],
        [[], ["--ours", "--accept-loss"]],
        [[], ["--ours"], ["--continue", "--accept-loss"]],
    ],
)
def test_keeping_a_side_that_fails_the_gate_is_no_dead_end(forked, pack, steps):
    forked.replace(f"{LOCAL}/pdf/forms.md", "number 3 is filled in by hand", "number 3 is mine")
    pack.replace("skills/pdf/forms.md", "number 3 is filled in by hand", "3 is long. " * 300)
    pack.commit()

    for flags in steps:
        forked.run("merge-upstream", *flags, status=int(flags is not steps[-1]))

    assert "number 3 is mine" in forked.served("pdf", "forms.md")
    assert forked.states()["pdf"] == "fork" and questions(forked) == []


def test_a_resumed_merge_reports_the_files_that_it_changed(rivals, pack):
    pack.git("rm", "-q", "skills/pdf/logo.png")
    pack.git("mv", "skills/pdf/forms.md", "skills/pdf/paper.md")
    pack.write("skills/pdf/new.md", "New.\n")
    pack.append("skills/pdf/scripts/fill.py", "print('more')\n")
    for folder, skill, text in (pack, "skills/pdf", "a"), (rivals, f"{LOCAL}/pdf", "b"):
        folder.write(f"{skill}/both.txt", text)
    rivals.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    pack.commit()
    assert " in .git/skillman/conflicts/pdf " in rivals.run("merge-upstream", status=1).err

    files = rivals.json("merge-upstream", "--continue", "--ours")["skills"][0]["files"]

    assert {it["path"]: it["action"] for it in files} == {
        "SKILL.md": "merged",
        "both.txt": "ours",
        "logo.png": "deleted",
        "mine.md": "kept",
        "scripts/fill.py": "updated",
        "new.md": "added",
        "paper.md": "renamed",
    }


def test_what_merges_cleanly_but_does_not_fit_together_is_warned_of(forked, pack):
    forked.append(FORK, "\n## Limits\n\nSee `forms.md`, but not old/logo.png.\n")
    pack.git("rm", "-q", "skills/pdf/forms.md", "skills/pdf/logo.png")
    pack.release("pdf", "## Steps", "## Limits\n\nTen pages.\n\n## Steps")

    notices = forked.json("merge-upstream")["notices"]

    lines = forked.read(FORK).splitlines()
    assert [(it["code"], lines[it["line"] - 1][:14]) for it in notices if it["line"]] == [
        ("doubled", "## Limits"),
        ("dangling", "See `forms.md`"),
    ]


def test_a_conflict_beside_an_example_of_markers_is_still_a_conflict(empty, pack):
    example = "\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n```\n"
    pack.append(SKILL, example)
    pack.commit()
    empty.run("add", pack.url)
    empty.run("fork", "pdf")
    empty.replace(FORK, LINE, MINE)
    pack.release("pdf", LINE, THEIRS)
    empty.run("merge-upstream", status=1)

    empty.run("merge-upstream", "--continue", status=1)
    (question,) = questions(empty)
    answer(empty, {question["id"]: "theirs"})

    assert empty.served("pdf").endswith(example) and empty.run("diff", "pdf").out == ""


@pytest.fixture
def reformatted(forked, pack):
    """The fork only wrapped a line that upstream has since deleted."""
    forked.replace(FORK, "Setup of pdf, point 2: do", "Setup of pdf, point 2:\ndo")
    pack.release("pdf", "Setup of pdf, point 2: do it with care, and in order.\n\n", "")
    return forked


def test_the_markdown_report_has_commits_and_what_gave_way(reformatted):
    body = reformatted.run("merge-upstream", "--format", "markdown").out

    assert "\n  - `edit`\n" in body and "  +Setup of pdf, point 2:\n" in body
    assert "- `pdf`: `the fork's formatting of a passage gave way" in body


def test_a_merge_that_waited_still_names_what_gave_way(rivals, reformatted):
    rivals.run("merge-upstream", status=1)

    assert codes(answer(rivals, {questions(rivals)[0]["id"]: "ours"})) == ["gave-way"]


def test_only_leaves_the_rest_of_the_source(forked, pack):
    pack.write("skills/more/SKILL.md", skill_text("more"))
    pack.replace("skills/notes/SKILL.md", "point 1", "point one")
    pack.release("pdf", "point 1", "point one")

    assert actions(forked.json("merge-upstream", "pdf", "--only")) == {"pdf": "merged"}

    assert "point one" in forked.served("pdf") and "point one" not in forked.served("notes")
    assert actions(forked.json("update")) == {"more": "added", "notes": "updated"}


@pytest.fixture
def orphan(forked, pack):
    """Upstream deleted the skill, and later brought it back under another name."""
    forked.append(FORK, "\nMine.\n")
    text = pack.read(SKILL).replace("name: pdf", "name: paper").replace("point 1", "point one")
    pack.git("rm", "-rq", "skills/pdf")
    pack.commit()
    forked.run("update")
    pack.write("skills/paper/SKILL.md", text)
    pack.commit()
    forked.run("update")
    return forked


def test_an_orphan_is_warned_of_until_it_is_attached(orphan):
    assert "orphan" in codes(orphan.json("merge-upstream"))
    assert "orphan" in codes(orphan.json("check", "--strict", status=1))

    orphan.run("merge-upstream", "pdf", "--onto", "pack/paper")

    assert orphan.states() == {"notes": "upstream", "paper": "fork"}
    assert "point one" in orphan.served("paper") and orphan.served("paper").endswith("Mine.\n")
    assert "orphan" not in codes(orphan.json("check"))


def test_an_orphan_may_stand_alone(orphan):
    orphan.run("accept", "pdf", "--detach")

    assert orphan.states()["pdf"] == "local" and "orphan" not in codes(orphan.json("check"))


def test_a_rename_is_followed_though_the_text_is_then_rewritten(forked, pack):
    forked.write(f"{LOCAL}/pdf/mine.md", "Mine.\n")
    pack.git("mv", "skills/pdf", "skills/paper")
    pack.release("paper", "name: pdf", "name: paper")
    pack.git("rm", "-rq", "skills/paper")
    pack.write("skills/paper/SKILL.md", skill_text("paper", sections=("Fold", "Cut")))
    pack.commit()

    forked.run("merge-upstream", "pdf", "--only")

    assert forked.states() == {"notes": "upstream", "paper": "fork"}
    assert forked.served("paper", "mine.md") == "Mine.\n"


def test_a_hand_written_skill_gets_its_first_original(installed, pack):
    installed.write(f"{LOCAL}/jotting/SKILL.md", skill_text("notes").replace("notes", "jotting", 1))
    installed.append(f"{LOCAL}/jotting/SKILL.md", "Mine.\n")

    pack.release("notes", "point 2", "point two")
    installed.run("update")

    installed.run("merge-upstream", "jotting", "--onto", "nots", status=2)
    installed.run("merge-upstream", "jotting", "--onto", "notes")
    pack.release("notes", "point 1", "point one")
    installed.run("merge-upstream")

    assert installed.states() == {"notes": "fork", "pdf": "upstream"}
    assert installed.served("notes") == pack.read("skills/notes/SKILL.md") + "Mine.\n"
