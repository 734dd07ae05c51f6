"""What skillman takes for private is what `git check-ignore` says, whatever the rules."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._files.layout import place_at
from skillman._library.snapshot import Snapshot
from tests.helpers import LOCAL, Folder

SKILL = f"{LOCAL}/mine"
FILES = ["a.csv", "b c.md", "A.CSV", "data/a.csv", "data/raw/a.csv", "data/raw/.keep", "raw/data"]
FILES += ["#x", "!x", "é/[a].md"]
RULE_FILES = [".gitignore", ".git/info/exclude", f"{LOCAL}/.gitignore", f"{SKILL}/.gitignore"]
RULE_FILES += [f"{SKILL}/data/.gitignore"]
PARTS = ["*", "**", "data", "raw", "mine", "local", "a.csv", "*.csv", "?.*", "[a-b]*", ".keep"]
PARTS += ["b c.md", "b\\ c.md", "\\#x", "\\!x", "é", "[!a]*", "d**a", "["]

rules = st.builds(
    lambda start, parts, end: start + "/".join(parts) + end,
    st.sampled_from(["", "", "!", "/", "!/", "#", " "]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3),
    st.sampled_from(["\n", "\n", "/\n", " \n", "\r\n"]),
)
texts = st.builds(
    lambda start, lines: start + "".join(lines),
    st.sampled_from(["", "", "\ufeff"]),
    st.lists(rules, min_size=1, max_size=4),
)


@settings(max_examples=120)
@given(st.dictionaries(st.sampled_from(RULE_FILES), texts, min_size=1), st.booleans())
def test_a_skills_files_are_those_that_git_does_not_ignore(rule_files, ignore_case):
    with TemporaryDirectory() as scratch:
        project = Folder(Path(scratch).resolve())
        project.git("init", "-q", "--template=")
        project.git("config", "core.ignorecase", str(ignore_case))
        for path in ["SKILL.md", *FILES]:
            project.write(f"{SKILL}/{path}", "Text.\n")
        for path, text in rule_files.items():
            project.write(path, text)
        # Where git tracks none of a skill, a rule that hides all of it does not count.
        project.git("add", "-f", f"{SKILL}/SKILL.md")
        answer = subprocess.run(
            ["git", "-C", scratch, "check-ignore", "--stdin", "-z"],
            input="\0".join(f"{SKILL}/{path}" for path in FILES),
            capture_output=True,
            text=True,
        )
        ignored = {path.removeprefix(f"{SKILL}/") for path in answer.stdout.split("\0") if path}

        found = Snapshot(place_at(scratch)).read_folder(SKILL)

        assert answer.returncode in (0, 1)
        assert set(FILES) - set(found) == ignored
