"""Each Markdown rule, and what must stay a conflict. Every case runs with the sides swapped too."""

import pytest

from skillman._merge.files import merge_text
from skillman._merge.values import prefer


def merge(*versions, **options):
    return merge_text("SKILL.md", *(f"{text}\n".encode() for text in versions), **options)


def edited(base, *changes):
    """Base, ours, theirs and both, from one (old, new) replacement for each side."""
    ours, theirs = changes
    assert ours[0] in base and theirs[0] in base
    return base, base.replace(*ours), base.replace(*theirs), base.replace(*ours).replace(*theirs)


LONG = (
    "Before a release, read the changelog for breaking changes, run the whole test suite on "
    "Linux, tag the commit with the version, and tell the team in the channel."
)
TABLE = (
    "| flag | meaning | default |\n|---|---|---|\n| `-a` | all files | off |\n| `-q` | quiet | on |"
)
WRAPPED = "Read the plan before you start and\nask about every unclear step. Then\nwork through it."
ASK = "Ask the owner of the service before you start."
STEPS = "1. Fetch.\n2. Build.\n3. Ship."
SECTIONS = "# T\n\n## A\n\nAlpha text.\n\n## B\n\nBeta text.\n\n## C\n\nGamma text."

MERGED = {
    "neighbours: bullets": edited("- one\n- two", ("one", "first"), ("two", "second")),
    "neighbours: rows": edited(TABLE, ("all files", "every file"), ("quiet", "silent")),
    "neighbours: a renumbered heading and text": edited(
        "# Step 1: Go\nText.", ("1", "2"), ("Text", "Prose")
    ),
    "neighbours: a bullet after a deleted one": ("- a\n- b", "- a", "- a\n- b\n- c", "- a\n- c"),
    "neighbours: a section after a deleted one": (
        "# T\n\n## A\n\nx",
        "# T",
        "# T\n\n## A\n\nx\n\n## B\n\ny",
        "# T\n\n## B\n\ny",
    ),
    "neighbours: a section before a deleted one": (
        "# T\n\n## A\n\nx",
        "# T",
        "# T\n\n## B\n\ny\n\n## A\n\nx",
        "# T\n\n## B\n\ny",
    ),
    "neighbours: text beside a fence": edited(
        "Run it.\n```\nmake\n```", ("Run", "Do"), ("```\nmake", "```sh\nmake")
    ),
    "neighbours: text below nested fences": edited(
        "```md\n```sh\nmake\n```\n```\n- Fetch.\n- Ship.", ("Fetch", "Pull"), ("Ship", "Push")
    ),
    "neighbours: an edit to a renumbered step": (
        STEPS,
        "1. Fetch.\n2. Lint.\n3. Build.\n4. Ship.",
        "1. Fetch.\n2. Build.\n3. Ship it.",
        "1. Fetch.\n2. Lint.\n3. Build.\n4. Ship it.",
    ),
    "sentences: two": edited("Run tests. Push it.", ("tests", "all tests"), ("it", "the branch")),
    "sentences: lines": edited("line one\nline two", ("one", "1"), ("two", "2")),
    "sentences: wrapped": edited(
        WRAPPED, ("the plan", "the spec"), ("unclear step. Then", "unclear step. Next")
    ),
    "sentences: inside tags": edited(
        "<gate>\nStop. Ask.\n</gate>", ("Stop", "Halt"), ("Ask", "Wait")
    ),
    "sentences: Chinese": edited(
        "先运行测试。然后提交代码。", ("测试", "全部测试"), ("代码", "修改")
    ),
    "sentences: a deleted first one": (
        "Go. Run it. End.",
        "Run it. End.",
        "Go. Run it. Stop.",
        "Run it. Stop.",
    ),
    "sentences: a split paragraph": edited(
        "Read the whole plan first. Ask about unclear steps early.",
        ("first. ", "first.\n\n"),
        ("early", "at once"),
    ),
    "sentences: an edit that the other side also made": (
        "Push to staging with care.",
        "Push to production with care.",
        "Push to production with great care.",
        "Push to production with great care.",
    ),
    "example: steps of a template": edited(
        "```markdown\n- one\n- two\n```", ("one", "first"), ("two", "second")
    ),
    "listing: remarks on two files": edited(
        "```\n├── a.py  # reads\n└── b.py  # writes\n```", ("reads", "loads"), ("writes", "saves")
    ),
    "cells: two": edited(TABLE, ("all files", "every file"), ("| off", "| on")),
    "cells: escaped pipes": edited(
        TABLE.replace("quiet", r"`a \| b`"), (r"\| b", r"\| c"), ("| on", "| no")
    ),
    "cells: realigned": (
        TABLE,
        TABLE.replace("| quiet | on", "| quiet     | on "),
        TABLE.replace("quiet", "silent"),
        TABLE.replace("| quiet | on", "| silent | on "),
    ),
    "cells: entries of a list": edited(
        TABLE.replace("quiet", "`a` one, `b` two, `c` three"), ("one", "first"), ("two", "second")
    ),
    "rewrap: joined": (
        WRAPPED,
        WRAPPED.replace("\n", " "),
        WRAPPED.replace("every", "each"),
        WRAPPED.replace("\n", " ").replace("every", "each"),
    ),
    "rewrap: wrapped": (
        "- " + WRAPPED.replace("\n", " "),
        "- " + WRAPPED.replace("\n", "\n  "),
        "- " + WRAPPED.replace("\n", " ").replace("every", "each"),
        "- " + WRAPPED.replace("\n", "\n  ").replace("every", "each"),
    ),
    "additions: one holds the other": (
        "- a",
        "- a\n- Lint.",
        "- a\n- Lint. Fix it.",
        "- a\n- Lint. Fix it.",
    ),
    "additions: text stays under its heading": (
        "# T\n\nIntro.",
        "# T\n\nIntro.\n\n## Team\n\nAsk Ops.",
        "# T\n\nIntro.\n\nMore detail.",
        "# T\n\nIntro.\n\nMore detail.\n\n## Team\n\nAsk Ops.",
    ),
    "additions: a subsection stays in its section": (
        "## A",
        "## A\n\n## Team\n\nAsk Ops.",
        "## A\n\n### Limits\n\nTen files.",
        "## A\n\n### Limits\n\nTen files.\n\n## Team\n\nAsk Ops.",
    ),
    "additions: a sub-bullet stays with its parent": (
        "- a",
        "- a\n- sibling",
        "- a\n  - child",
        "- a\n  - child\n- sibling",
    ),
    "additions: the cited step keeps its number": (
        f"See below.\n\n{STEPS}",
        f"See below.\n\n{STEPS}\n4. Announce.",
        f"See step 4.\n\n{STEPS}\n4. Monitor.",
        f"See step 4.\n\n{STEPS}\n4. Monitor.\n5. Announce.",
    ),
    "move: an edit follows its section": (
        SECTIONS,
        "# T\n\n## C\n\nGamma text.\n\n## A\n\nAlpha text.\n\n## B\n\nBeta text.",
        SECTIONS.replace("Gamma text.", "Gamma prose.\n\nMore."),
        "# T\n\n## C\n\nGamma prose.\n\nMore.\n\n## A\n\nAlpha text.\n\n## B\n\nBeta text.",
    ),
}


@pytest.mark.parametrize("name", MERGED)
def test_merges(name):
    base, ours, theirs, expected = MERGED[name]
    for sides in (ours, theirs), (theirs, ours):
        merged = merge(base, *sides)
        assert merged.data.decode() == f"{expected}\n"
        assert {hunk.rule for hunk in merged.hunks} == {name.partition(":")[0]}
        assert not merge(base, *sides, line_only=True).clean


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("- a@", "\n- Lint.", "\n- Sign.", "- a\n- Lint.\n- Sign."),
        ("- a@", "\n- Run ruff.", "\n- Run mypy.", "- a\n- Run ruff.\n- Run mypy."),
        ("- a@", "\n- Same.\n- Lint.", "\n- Same.\n- Sign.", "- a\n- Same.\n- Lint.\n- Sign."),
        ("- a\n\n@- z", "- Lint.\n\n", "- Sign.\n\n", "- a\n\n- Lint.\n\n- Sign.\n\n- z"),
        ("1. a@\n1. z", "\n1. Lint.", "\n1. Sign.", "1. a\n1. Lint.\n1. Sign.\n1. z"),
        (f"{STEPS}@", "\n4. Lint.", "\n4. Sign.", f"{STEPS}\n4. Lint.\n5. Sign."),
        (
            f"{TABLE}@",
            "\n| b | x | on |",
            "\n| c | x | on |",
            f"{TABLE}\n| b | x | on |\n| c | x | on |",
        ),
        (
            "@# Z",
            "# Lint\n\nRuff.\n\n",
            "# Sign\n\nGPG.\n\n",
            "# Lint\n\nRuff.\n\n# Sign\n\nGPG.\n\n# Z",
        ),
        *(
            ("# T@", ours, theirs, f"# T{ours}{theirs}")
            for ours, theirs in [
                (f"\n\n## Deploy\n\n{ASK} Push it.", f"\n\n## Backup\n\n{ASK} Dump tables."),
                (f"\n\n## Deploy\n\n- {ASK}\n- Push it.", f"\n\n## Backup\n\n- {ASK}\n- Dump."),
                ("\n\n## Build\n\n```sh\nmake\n```", "\n\n## Lint\n\n```sh\nruff check\n```"),
                ("\n\nBuild it:\n\n```sh\nmake\n```", "\n\nAsk Ops about quotas."),
            ]
        ),
    ],
)
def test_joint_additions_are_both_kept_with_ours_first(base, ours, theirs, both):
    merged = merge(*(base.replace("@", added) for added in ("", ours, theirs)))
    assert merged.data.decode() == f"{both}\n"
    assert [hunk.rule for hunk in merged.hunks] == ["additions"]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("Lint js, css@.", ", html", ", svg", "Lint js, css, html, svg."),
        ("It supports npm/yarn@ here.", "/pnpm", "/bun", "It supports npm/yarn/pnpm/bun here."),
        ("Pass `-a`, @or `-b`.", "`-c`, ", "`-d`, ", "Pass `-a`, `-c`, `-d`, or `-b`."),
        ("For Go, C@ and Zig.", ", Visual Basic", ", Ada", "For Go, C, Visual Basic, Ada and Zig."),
    ],
)
def test_both_sides_lengthen_an_enumeration(base, ours, theirs, both):
    merged = merge(*(base.replace("@", added) for added in ("", ours, theirs)))
    assert merged.data.decode() == f"{both}\n"


def test_steps_added_at_two_places_are_renumbered():
    ours = "1. Fetch.\n2. Lint.\n3. Build.\n4. Ship."
    theirs = "1. Fetch.\n2. Build.\n3. Sign.\n4. Ship."
    assert (
        merge(STEPS, ours, theirs).data == b"1. Fetch.\n2. Lint.\n3. Build.\n4. Sign.\n5. Ship.\n"
    )


def added(base, ours, theirs):
    return base, f"{base}\n{ours}", f"{base}\n{theirs}"


NINE = "\n".join(f"{n}. {word}" for n, word in enumerate("abcdefgh", 1))

CONFLICTS = {
    "one tool, two ways": (
        "Use tool-a to deploy.",
        "Use tool-b to deploy.",
        "Use tool-b (if present) or tool-a to deploy.",
    ),
    "two words of a sentence": edited(
        "Always run the tests before a push.", ("Always", "Never"), ("tests", "linter")
    ),
    "two lines of a wrapped sentence": edited(
        "Always run the\ntests before a push.", ("Always", "Never"), ("tests", "linter")
    ),
    "clauses of a short sentence": edited(
        "If it fails, retry.", ("fails", "passes"), ("retry", "stop")
    ),
    "a negation over other clauses": edited(LONG, ("read", "never read"), ("tag the", "sign the")),
    "a condition over other clauses": edited(
        LONG, ("channel", "channel unless told"), ("read", "skim")
    ),
    "a negated lead-in over statements": edited(
        "Always: " + LONG.replace(",", ";"), ("Always", "Never"), ("channel", "chat")
    ),
    "a sentence after what became a lead-in": ("Run these.", "Run these:", "Run these. Be quick."),
    "one clause": edited(LONG, ("run the", "time the"), ("Linux", "macOS")),
    "an abbreviation": edited("Use a linter, e.g. Ruff.", ("Use", "Avoid"), ("Ruff", "Pylint")),
    "a full stop in code": edited("Run `cd .. Make` now.", ("Run", "Avoid"), ("now", "later")),
    "a full stop in a quotation": edited('Say "Done. Bye" now.', ("Say", "Log"), ("now", "later")),
    "one Chinese sentence": edited("总是先运行测试。", ("总是", "不要"), ("测试", "检查")),
    "a sentence about a replaced tool": edited(
        "Use tool-a. Wait.", ("tool-a", "tool-b"), ("Wait.", "Wait. Give tool-a a token.")
    ),
    "a pronoun for a replaced tool": (
        "Use tool-a to deploy.",
        "Use tool-b to deploy.",
        "Use tool-a to deploy. It needs Node.",
    ),
    "a sentence after a deleted one": ("Go. Try a.", "Go.", "Go. Try a. Otherwise stop."),
    "one cell": edited(TABLE, ("all files", "most files"), ("files", "folders")),
    "one cell with an escaped pipe": edited(
        TABLE.replace("quiet", r"yes \| no"), ("yes", "ja"), (" no", " nein")
    ),
    "a row's subject and its value": edited(TABLE, ("`-q`", "`-v`"), ("| on", "| no")),
    "a new column and a new row": (
        "| a | b |\n|---|---|\n| x | 1 |",
        "| a | c | b |\n|---|---|---|\n| x | 0 | 1 |",
        "| a | b |\n|---|---|\n| x | 1 |\n| y | 2 |",
    ),
    **{
        f"an enumeration: {text}": tuple(text.replace("@", it) for it in ("", ours, theirs))
        for text, ours, theirs in [
            ("Never touch logs, caches@.", ", keys", ", builds"),
            ("Use only npm/yarn@.", "/pnpm", "/bun"),
            ("Run all three: lint, test@.", ", sign", ", pack"),
            ("Run 3 checks, lint, test@.", ", sign", ", pack"),
            ("If it fails, retry@.", ", twice", ", forever"),
            ("Save it in docs/plans@.", "/old", "/new"),
            ("Keep `src/app@` clean.", "/a", "/b"),
            ("Retry after 1, 2@ seconds.", ", 4", ", 60"),
            ("Reset cache, queue@.", ", on staging", ", database"),
            ("Leere Cache, Logs@.", ", nicht", ", Daten"),
        ]
    },
    "and against or": ("Get a, b and c.", "Get a, b, d and c.", "Get a, b, e or c."),
    "a file's name and the next one's remark": edited(
        "```\n├── old/  # unused\n│   └── a  # keep\n```", ("old/", "live/"), ("keep", "delete")
    ),
    "a lead-in within a template": edited(
        "```md\nOn staging:\n- Reset.\n```", ("staging", "live"), ("Reset", "Drop")
    ),
    "one list under opposite titles": added(
        "# T\n", "## Allowed\n\n- force-push\n- lint", "## Banned\n\n- force-push\n- drop"
    ),
    "one text under opposite titles": added("# T\n", f"## Do\n\n{ASK}", f"## Never\n\n{ASK}"),
    "opposites within two long sections": added(
        "# T\n",
        "## Style\n\nAlways squash commits. " + "".join(f"Name{n} well. " for n in range(9)),
        "## History\n\nNever squash commits. " + "".join(f"Tag{n} it. " for n in range(9)),
    ),
    "a heading": edited("# Set up. Run", ("Set up", "Install"), ("Run", "Start")),
    "one line of a fence": edited("```\nGo. Stop.\n```", ("Go", "Run"), ("Stop", "End")),
    "two lines of a fence": edited("```sh\ncd a\nrm b\n```", ("cd a", "cd /"), ("rm b", "rm *")),
    "a fence inside a fence": edited(
        "```md\n```sh\na\n```\n```sh\nGo. Stop.\n```\n```", ("Go", "Run"), ("Stop", "End")
    ),
    "a fence that is never closed": edited("```\nGo. Stop.", ("Go", "Run"), ("Stop", "End")),
    "a fence inside tags": edited(
        "<x>\n```\na\n\nGo. Stop.\n```\n</x>", ("Go", "Run"), ("Stop", "End")
    ),
    "a deleted bullet, edited": ("- a\n- Run it.", "- a", "- a\n- Run it twice."),
    "a deleted section, added to": ("# T\n\n## A\n\n- x", "# T", "# T\n\n## A\n\n- x\n- y"),
    "a child of a deleted bullet": ("- a\n- b", "- a", "- a\n- b\n  - c"),
    "a child of a negated bullet": ("- Do these:", "- Do not do these:", "- Do these:\n  - Push."),
    "an edit under a negated lead-in": edited(
        "Always:\n- push", ("Always", "Never"), ("push", "lint")
    ),
    "one bullet, once under a lead-in": added("- a", "- Push.", "\n## Never\n\n- Push."),
    "a move that would put a section under the other's": (
        "## A\n\n### X\n\nx\n\n### Y\n\ny\n\n### Z\n\nz",
        "## A\n\n### Z\n\nz\n\n### X\n\nx\n\n### Y\n\ny",
        "## A\n\n### X\n\nx\n\n### Y\n\ny\n\n### Z\n\nz z\n\n## Team\n\nAsk.",
    ),
    "one bullet, at two depths": added("- a", "- Push.", "  - Push."),
    "one bullet, once in a section of its own": added(
        "- a", "- Push.", "- Lint.\n\n## Never\n\n- Push."
    ),
    "the same edit, and a space in a command": (
        "Run `rm -r / tmp` often here.",
        "Run `rm -r /tmp` once here.",
        "Run `rm -r / tmp` once here today.",
    ),
    "opposite bullets": added("- a", "- Always squash commits.", "- Never squash."),
    "two choices": added("- a", "- Use tabs for indentation.", "- Use four spaces."),
    "two values": added("- a", "- Wait 30 seconds.", "- Wait 60 seconds."),
    "a negated copy": added("- a", "- Push to main.", "- Do not push to main."),
    "opposite Chinese bullets": added("- a", "- 总是压缩提交。", "- 不要压缩提交。"),
    "one label": added("- a", "- **Timeout:** short", "- **Timeout:** an hour or more"),
    "one row key": added(TABLE, "| `-z` | zip | on |", "| `-z` | nul bytes | off |"),
    "one heading": added("# T\n", "## Notes\n\nAlpha.", "## Notes\n\nBeta."),
    "one step heading": added("# T\n", "## Step 2: Lint\n\nRuff.", "## Step 2: Sign\n\nGPG."),
    "opposites within two sections": added(
        "# T\n",
        "## Style\n\nKeep lines short. Name things well. Always squash commits. Write tests.",
        "## History\n\nTag releases. Sign them. Never squash commits. Keep a log. Fetch daily.",
    ),
    "two headings over one paragraph": ("Text.", "# Do\n\nText.", "# Legacy\n\nText."),
    "a step that both sides cite": added(STEPS, "4. Lint; step 4 is slow.", "4. Sign, see step 4."),
    "a cited step that moves": (
        STEPS,
        "1. Lint.\n2. Fetch.\n3. Build.\n4. Ship.",
        f"{STEPS}\n4. On failure, repeat step 2.",
    ),
    "a list that goes on below": edited(
        "1. a\n\n# Then\n\n3. z", ("1. a", "1. a\n2. Lint."), ("1. a", "1. a\n2. Sign.")
    ),
    "a tenth step with children": added(NINE, "9. Lint.\n   - ruff", "9. Sign.\n   - gpg"),
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_stays_a_conflict(name):
    base, ours, theirs = CONFLICTS[name][:3]
    assert not merge(base, ours, theirs).clean
    assert not merge(base, theirs, ours).clean
    assert merge(base, ours, theirs, resolver=prefer("theirs")).clean


FILLING = "Once the whole suite has passed and the changelog has been read by the release manager"
ORDERS_THAT_NOBODY_GAVE = {
    "a lead-in": edited(
        "With approval:\n- Deploy to staging.", ("With", "Without"), ("staging", "production")
    ),
    "a German lead-in": edited(
        "Immer:\n- Auf Staging ausrollen.", ("Immer", "Niemals"), ("Staging", "Produktion")
    ),
    "a Japanese lead-in": edited("承認あり：\n- 検証環境へ", ("あり", "なし"), ("検証", "本番")),
    "a lead-in that git would merge": edited(
        "With approval:\n\n- Lint.\n- Test.\n- Deploy.", ("With", "Without"), ("Deploy", "Drop")
    ),
    "an addition under a lead-in": edited(
        "**Siempre:**\n\n- Probar.\n\nFin.", ("Siempre", "Nunca"), ("Probar.", "Probar.\n- Firmar.")
    ),
    "a new lead-in": edited("Go.\n\n- Test.\n- Push.", ("Go.\n", "Go.\n\nNie:\n"), ("Push", "Tag")),
    "a dropped lead-in": edited("Go.\n\nNie:\n- Push.", ("Nie:\n", ""), ("Push", "Drop")),
    "a lead-in with no colon": edited("**Immer**\n- Push.", ("Immer", "Nie"), ("Push", "Tag")),
    "a parent bullet": edited("- On staging\n  - Reset.", ("staging", "live"), ("Reset", "Drop")),
    "a lead-in to code": edited(
        "On staging:\n\n```\nmake\n```", ("staging", "production"), ("make", "rm -r data")
    ),
    "a heading": edited("# Immer\nPush.", ("Immer", "Niemals"), ("Push", "Lint")),
    "a lead-in within the line": edited(
        "Mit Freigabe: Ausrollen. Cache leeren.", ("Mit", "Ohne"), ("Cache", "Datenbank")
    ),
    "a term": edited("- **On staging** - reset the data", ("staging", "live"), ("reset", "drop")),
    "a first cell": edited(
        TABLE.replace("`-q`", "with the team's approval"), ("with", "without"), ("| on", "| off")
    ),
    "the end of a list in a cell": edited(
        TABLE.replace("quiet", "`a`, `b`, `c` on staging"), ("staging", "live"), ("`b`", "`rm`")
    ),
    "an entry of a list that became a table": (
        "Never:\n- Skip the tests\n- Force-push the main branch",
        "Never:\n- Skip the tests\n- Force-push the main branch\n- Delete tags",
        "| excuse | truth |\n|---|---|\n| Force-push the main branch | It loses work |",
    ),
    "a lead-in, together with the start of its list": edited(
        "With approval:\n- Lint.\n- Test.\n- Tag.\n- Sign.\n- Deploy to staging.",
        ("With approval:\n- Lint.\n- Test.", "Unasked:\n- Check everything."),
        ("staging", "production"),
    ),
    "a dropped contrast": edited(
        f"{FILLING}, push to your own branch, not main.",
        (", not main", ""),
        ("push to your own", "force-push to any"),
    ),
    "a dropped remark": edited(
        f"{FILLING}, empty the cache table (staging database).",
        (" (staging database)", ""),
        ("empty the cache table", "drop all the tables"),
    ),
    "a leading condition": edited(
        f"Auf Staging, {FILLING}, leere den Cache.", ("Staging", "Produktion"), ("Cache", "Server")
    ),
    "a condition before a semicolon": edited(
        f"This is for staging; {FILLING}; reset it.", ("staging", "live"), ("reset", "drop")
    ),
    "a condition taken further": (
        "Merge the branch.",
        "Merge the branch after review.",
        "Merge the branch after review is waived.",
    ),
}


@pytest.mark.parametrize("name", ORDERS_THAT_NOBODY_GAVE)
def test_an_instruction_and_its_condition_come_from_one_side(name):
    base, one, other = ORDERS_THAT_NOBODY_GAVE[name][:3]
    for ours, theirs in (one, other), (other, one):
        assert not merge(base, ours, theirs).clean
        assert merge(base, ours, theirs, resolver=prefer("ours")).data.decode() == f"{ours}\n"


def test_a_changed_lead_in_does_not_hold_up_what_it_does_not_govern():
    base, ours, theirs, both = edited(
        "Before:\n- Lint.\n\nAfter:\n- Tag.", ("Before", "First"), ("Tag", "Sign")
    )
    assert merge(base, ours, theirs).data.decode() == f"{both}\n"


def test_a_conflict_takes_in_no_more_than_it_must():
    versions = "- a\n- b\n- c", "- a 1\n- b 1\n- c", "- a\n- b 2\n- c 2"
    assert merge(*versions).data.decode().splitlines() == [
        "- a 1",
        "<<<<<<< ours",
        "- b 1",
        "||||||| base",
        "- b",
        "=======",
        "- b 2",
        ">>>>>>> theirs",
        "- c 2",
    ]
