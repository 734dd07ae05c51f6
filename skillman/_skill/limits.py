"""How large a skill may be. Each limit is far above real use; see docs/formats.md."""

from skillman._errors import SkillmanError

MIB = 1024 * 1024

FILE_BYTES = 32 * MIB
SKILL_BYTES = 128 * MIB
SKILL_FILES = 10_000
FOLDER_DEPTH = 40
SOURCE_FOLDERS = 100_000
SOURCE_ENTRIES = 1_000_000
FRONTMATTER_CHARACTERS = 64 * 1024
YAML_NODES = 20_000
YAML_DEPTH = 50


class UnreadableError(SkillmanError):
    """A skill whose files cannot be read. The other skills go on."""


class LimitError(UnreadableError):
    """A skill or a source is past a stated limit."""


class Allowance:
    """Counts one skill's entries before they are read, and refuses the first that is too much."""

    def __init__(self) -> None:
        self._entries = 0
        self._bytes = 0

    def take(self, path: str, size: int = 0) -> None:
        """Count one file or folder, and raise LimitError if that passes a limit."""
        self._entries += 1
        self._bytes += size
        if size > FILE_BYTES:
            problem = f"{path} is over the limit of {FILE_BYTES // MIB} MiB for a file"
        elif self._bytes > SKILL_BYTES:
            problem = f"it is over the limit of {SKILL_BYTES // MIB} MiB for a skill"
        elif self._entries > SKILL_FILES:
            problem = f"it is over the limit of {SKILL_FILES:,} files and folders for a skill"
        elif path.count("/") >= FOLDER_DEPTH:
            problem = f"{path} is over the limit of {FOLDER_DEPTH} nested folders"
        else:
            return
        raise LimitError(
            problem, "Move the excess out, or name it under `ignore` in skillman.toml."
        )
