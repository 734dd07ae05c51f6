"""Finding and reading the prose that the settings name."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._learning.tidy.readers import Prose, Role, is_prose
from skillman._model.settings import Policy, memory_path, workspace_path
from skillman._skill import limits
from skillman._skill.tree import File

LOG_DAYS = 14


def named_files(policy: Policy, today: date) -> Iterator[tuple[str, Role]]:
    """Yield the name and role of each file that the settings let `consolidate` tidy."""
    if policy.consolidate_workspace:
        yield from ((name, "instructions") for name in policy.instruction_files)
    if policy.consolidate_memory:
        yield policy.memory_file, "memory"
    if policy.consolidate_workspace:
        for age in reversed(range(LOG_DAYS)):
            yield f"{policy.logs_folder}/{today - timedelta(days=age)}.md", "log"


def read_prose(root: Path, policy: Policy, name: str, role: Role) -> tuple[str, Prose] | None:
    """Read a file that the settings name. Return its real path and text, or None if missing.

    Raise an error if the file must not be rewritten.
    """
    if not (root / name).exists():
        return None
    path = workspace_path(root, name) if role == "instructions" else memory_path(root, policy, name)
    try:
        status = (root / path).stat()
        if not (root / path).is_file() or status.st_size > limits.MIB:
            raise SkillmanError(f"{path} is not a file of at most 1 MiB.", "Split it.")
        if status.st_nlink > 1:
            message = f"{path} has a hard link, which a rewrite would break."
            raise SkillmanError(message, "Use a symbolic link.")
        data = (root / path).read_bytes()
        text = data.decode()
    except (OSError, UnicodeDecodeError) as error:
        raise SkillmanError(f"{path} cannot be read: {error}.", "Save it as UTF-8.") from None
    if not is_prose(path, File(data)):
        raise SkillmanError(f"{path} is not Markdown text.", "Save it as a .md file, in UTF-8.")
    return path, Prose(text, role, (name,))
