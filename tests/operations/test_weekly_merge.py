"""`merge-upstream` with no names, and its report as a pull request's body."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillman._cli.markdown import MarkdownOverview
from skillman._commands.resolve import Questions
from skillman._files import layout
from skillman._library.report import EditOutcome, Outcome, Report, SourceMove
from skillman._skill.notice import Notice
from skillman._upstream.questions import Question
from skillman._upstream.source_moves import compare_url
from tests.cli.test_terminal import at_terminal
from tests.helpers import FORK, Pack, actions, git, skill_text


def body(project, status=0):
    return project.run("merge-upstream", "--format", "markdown", status=status).out


def outside_code(text):
    """What a Markdown reader takes for prose, HTML or a link, and not for code."""
    blocks = [block for block in MarkdownIt().parse(text) if block.type != "fence"]
    tokens = [token for block in blocks for token in block.children or [block]]
    return " ".join(token.content for token in tokens if token.type != "code_inline")


def test_a_source_with_no_fork_moves_too(forked, tmp_path):
    other = Pack(tmp_path / "other", "lint")
    forked.run("add", other.url)
    other.release("lint", "point 1", "news")

    assert actions(forked.json("merge-upstream", "pdf")) == {}
    assert actions(forked.json("merge-upstream", "--only")) == {}
    assert actions(forked.json("merge-upstream")) == {"lint": "updated"}
    assert body(forked) == "Up to date.\n"


def test_only_moves_nothing_where_there_is_no_fork(installed, pack):
    pack.release("pdf", "point 1", "news")

    assert actions(installed.json("merge-upstream", "--only")) == {}


@pytest.mark.parametrize(("names", "keys"), [([], "2\n"), (["pdf"], "a\n2\n")])
def test_a_person_is_asked_about_new_skills(forked, pack, names, keys):
    for name in ("first", "second"):
        pack.write(f"skills/{name}/SKILL.md", skill_text(name))
    pack.commit()

    status, screen = at_terminal(forked, "merge-upstream", *names, typed=keys)

    assert (status, "offers 2 new skills" in screen) == (0, True)
    assert sorted(forked.states()) == ["notes", "pdf", "second"]


def test_the_body_and_the_commit_say_what_a_reviewer_needs(empty, pack):
    address = "https://github.com/acme/pack.git"
    git(empty.root, "config", "--global", f"url.{pack.url}.insteadOf", address)
    empty.run("add", "acme/pack")
    empty.run("improve", "pdf", "--section", "Steps", "--add", "Ours.", "--why", "An audit")
    old = pack.git("rev-parse", "HEAD")
    pack.write("README.md", "Hello.\n")
    pack.commit("Greet")
    pack.write("skills/pdf/scripts/send.sh", "echo\n")
    new = pack.commit("Send forms, fixes #12 for @ann [skip ci]")

    text = body(empty)

    message = empty.git("log", "-1", "--format=%b")
    for told in (text, message):
        assert told.startswith("Skills: 1 merged. Your edits: 1 kept. Risks: 1.")
        assert told.index("send.sh") < told.index("An audit") < told.index("Sources")
        assert f"<https://github.com/acme/pack/compare/{old}...{new}>" in told
        assert "Send forms" in told and "Greet" not in told
    for syntax in ("#12", "@ann", "[skip ci]"):
        assert syntax in text and syntax not in outside_code(text) + message


def test_an_open_question_can_be_read_and_taken_up_in_another_clone(forked, pack, tmp_path):
    forked.replace(FORK, "point 1", "our point")
    forked.commit()
    pack.release("pdf", "point 1", "their point")

    text = body(forked, status=1)

    assert "our point" in text and "their point" in text and ".git/" not in text
    assert "`skillman merge-upstream pdf --no-fetch`" in text
    clone = forked.clone(tmp_path / "clone")
    clone.run("merge-upstream", "pdf", "--no-fetch", status=1)
    assert len(clone.json("resolve", "pdf")["conflicts"]) == 1


def test_a_skill_that_git_ignores_is_not_described_in_the_commit(installed, pack):
    installed.write(".gitignore", f"{layout.local_folder('pdf')}/\n")
    installed.run("improve", "pdf", "--section", "Steps", "--add", "Ours.", "--why", "HUSH")
    pack.release("pdf", "point 1", "their point")

    assert "HUSH" in body(installed)

    assert "HUSH" not in installed.git("log", "--format=%B")


def report_of(text, count):
    edits = (EditOutcome("id", text, text, "carried", text, text),)
    report = Report("merge", sources=[SourceMove("pack", "a" * 40, "b" * 40, None, (text,))])
    for name in map(str, range(count)):
        report.skills += [Outcome(name, "merged", text, edits=edits)]
        report.notices += [
            Notice("warning", "risk-script", text, name, text),
            Notice("error", "conflict", text, name),
            Notice("error", "source-failed", text, hint=text),
            Notice("note", "moved", text, name),
            Notice("warning", "odd-file", text, name),
            Notice("note", "renamed", text, name),
        ]
    question = Question("id", text, 1, text, text, text, text, (text,), remark=text)
    return MarkdownOverview(report, {"0": Questions("0", [question] * count, waiting=True)}).text()


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["`", "```", "\n", "\r", "\n\n", " ", "\\", "<b>", "~~~", "@EVIL"]))
)
def test_others_text_stays_text(pieces):
    assert "EVIL" not in outside_code(report_of("".join(pieces) + "@EVIL", 1))


def test_a_huge_report_fits_and_keeps_every_section():
    text = report_of("長い文章 " * 2000, 300)

    assert len(text.encode()) <= 65_536
    assert text.count("\n### ") == 8 and "left out for length" in text


@pytest.mark.parametrize(
    ("location", "page"),
    [
        ("git@github.com:a/b.git", "https://github.com/a/b/compare/1...2"),
        ("https://me:token@github.acme.test/a/b", "https://github.acme.test/a/b/compare/1...2"),
        ("ssh://git@gitlab.com:22/a/b/c.git", "https://gitlab.com/a/b/c/-/compare/1...2"),
        ("https://git.acme.test/a/b", None),
        ("https://github.com/a/b>@c", None),
        ("/home/github.com/a/b", None),
    ],
)
def test_the_link_that_compares_two_commits(location, page):
    assert compare_url(location, "1", "2") == page


def test_what_is_generated_is_marked_also_in_an_older_library(forked, pack):
    forked.write(layout.ATTRIBUTES, "* -text\n")
    forked.commit()
    assert forked.json("merge-upstream")["commit"] is None
    pack.release("pdf", "point 1", "their point")

    forked.run("merge-upstream")

    assert forked.git("status", "--porcelain") == ""
    marked = forked.git("ls-files", ":(attr:linguist-generated)").split()
    assert f"{layout.BASE}/pdf/SKILL.md" in marked and layout.provenance_file("pdf") in marked
    assert FORK not in marked and not any(path.startswith(layout.UPSTREAM) for path in marked)


def test_a_change_to_support_files_alone_is_reported(empty, pack):
    pack.write("shared/rules.md", "One.\n")
    pack.release("pdf", "point 1", "see [the rules](../../shared/rules.md)")
    empty.run("add", pack.url)
    pack.write("shared/rules.md", "Two.\n")
    pack.commit("Change the rules")

    text = body(empty)

    assert "updated; `shared/rules.md`" in text and "`Change the rules`" in text


def test_a_source_that_fails_is_named_and_the_others_move(installed, pack, tmp_path):
    other = Pack(tmp_path / "other", "lint")
    installed.run("add", other.url)
    other.root.rename(tmp_path / "gone")
    pack.release("pdf", "point 1", "their point")

    assert body(installed, status=1).startswith("Skills: 1 updated. Risks: none found. Errors: 1.")


def test_a_dropped_edit_is_shown_and_is_all_that_a_clone_s_log_repeats(forked, pack, tmp_path):
    forked.replace(FORK, "point 1", "our point")
    forked.commit("The auditor asked")
    pack.release("pdf", "point 1", "their point")

    text = forked.run("merge-upstream", "--theirs", "--format", "markdown").out

    assert ": dropped (made because: `The auditor asked`)" in text and "our point" in text
    (entry,) = forked.clone(tmp_path / "clone").json("log", "-n", "1")["entries"]
    assert "our point" in entry["details"] and "Sources" not in entry["details"]
