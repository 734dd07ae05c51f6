"""Where Claude Code and Codex keep a project's transcripts."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._learning.rules.turns import opens_subagent, working_folder
from skillman._learning.transcripts.lines import open_lines
from skillman._model.conversation import MODEL_FOLDER

# Claude Code cuts a longer folder name here, and adds a hash.
_LONGEST_SLUG = 200
_OPENING_RECORDS = 50


def find_transcripts(root: Path) -> list[Path]:
    """Return the sessions that were started in the library's folder or below, oldest first."""
    root = root.resolve()
    found = [path for path in (*_claude(root), *_codex()) if _belongs(path, root)]
    return sorted(found, key=lambda path: (path.stat().st_mtime_ns, path))


def agent_of(transcript: Path) -> str:
    """Return which agent wrote a transcript that `find_transcripts` found."""
    return "codex" if transcript.name.startswith("rollout-") else "claude"


def _claude(root: Path) -> Iterator[Path]:
    projects = _agent_folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"
    return projects.glob(f"{_slug(root)[:_LONGEST_SLUG]}*/*.jsonl")


def _codex() -> Iterator[Path]:
    for path in (_agent_folder("CODEX_HOME", ".codex") / "sessions").rglob("rollout-*.jsonl*"):
        if path.suffix == ".jsonl" or (path.suffix == ".zst" and not path.with_suffix("").exists()):
            yield path


def _belongs(path: Path, root: Path) -> bool:
    """Return whether a transcript is of a session in this library.

    The folder that it records decides, since `app/web` and `app-web` have one slug.
    """
    try:
        with open_lines(path) as lines:
            for record in islice(lines, _OPENING_RECORDS):
                if folder := working_folder(record):
                    return not opens_subagent(record) and _is_within(Path(folder), root)
    except SkillmanError:
        return False
    return path.parent.name == _slug(root)


def _is_within(folder: Path, root: Path) -> bool:
    """Return whether a working folder belongs to the library at `root`.

    A library inside this one has its own transcripts, and skillman's own runs are nobody's.
    """
    if (
        not folder.is_absolute()
        or "\0" in str(folder)
        or folder.parent.name.startswith(MODEL_FOLDER)
    ):
        return False
    folder = Path(os.path.realpath(folder))
    below = [
        above for above in (folder, *folder.parents) if above != root and above.is_relative_to(root)
    ]
    return folder.is_relative_to(root) and not any(
        os.path.exists(parent / layout.CONFIG) for parent in below
    )


def _slug(folder: Path) -> str:
    """Return the name under which Claude Code keeps a folder's transcripts."""

    def hyphens(match: re.Match[str]) -> str:
        # JavaScript counts an emoji, as any character past U+FFFF, as two.
        return "--" if ord(match[0]) > 0xFFFF else "-"

    return re.sub(r"[^A-Za-z0-9]", hyphens, str(folder))


def _agent_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)
