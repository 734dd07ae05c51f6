"""Finding every skill and instruction file that names a skill that was merged away."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._learning.proposals import FileEdit
from skillman._learning.tidy.mentions import follow_renames, with_renames
from skillman._learning.tidy.tidying import Tidying, file_changes
from skillman._learning.tidy.workspace import read_prose
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.snapshot import Snapshot
from skillman._skill.tree import Tree


class Mention(NamedTuple):
    """A skill or a file, mended. `doubtful` has the places that no rule may or can mend."""

    name: str
    changes: list[FileEdit]
    doubtful: list[str]
    skill: Verdict | None
    tree: Tree


def follow_merges(
    tidying: Tidying, verdicts: Verdicts, renames: Mapping[str, str], besides: Collection[str] = ()
) -> Iterator[Mention]:
    """Yield each skill and instruction file, and the memory, with the renames made in it.

    The renamed skills themselves are left out, and so are those in `besides`.
    """
    disk = Snapshot(tidying.place)
    for skill in verdicts:
        folder = skill.local or skill.serving
        if not folder or skill.key in renames or skill.key in besides:
            continue
        tree = skill.tree or disk.read_folder(folder) or {}
        mended, lines = with_renames(tree, renames)
        changes = file_changes(folder, tree, mended)
        doubtful = [f"{folder}/{line}" for line in lines]
        if not skill.local or skill.failures:
            changes, doubtful = [], doubtful + [change.path for change in changes]
        yield Mention(skill.key, changes, doubtful, skill, mended)
    for path, text in _prose(tidying).items():
        new, numbers = follow_renames(text, renames, prose=True)
        changes = [FileEdit(path, text, new)] if new != text else []
        yield Mention(path, changes, [f"{path}:{number}" for number in numbers], None, {})


def _prose(tidying: Tidying) -> dict[str, str]:
    """Return the texts of the instruction files and the memory that can be read, by real path."""
    root, policy, texts = Path(tidying.place.root), tidying.settings.policy, {}
    for name in (*policy.instruction_files, policy.memory_file):
        with suppress(SkillmanError):
            if found := read_prose(root, policy, name, "instructions"):
                path, file = found
                texts[path] = file.text
    return texts
