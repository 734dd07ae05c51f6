"""What a source's commits did to a skill."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillman._storage.sources.mirror import Mirror


@dataclass(frozen=True)
class SourceCommit:
    id: str
    subject: str


class Commits:
    """Those that `new` has and `old` lacks, newest first. None, if the history was rewritten."""

    def __init__(self, mirror: "Mirror", old: str, new: str) -> None:
        options = ["-z", "--no-merges", "--no-renames", "--no-show-signature", "--name-only"]
        log = mirror.log(old, new, *options, "--format=/%H %s")
        self._paths: dict[SourceCommit, list[str]] = {}
        paths: list[str] = []
        for field in log.split("\0"):
            # No path starts with a slash.
            if field.startswith("/"):
                id, _, subject = field[1:].partition(" ")
                paths = self._paths.setdefault(SourceCommit(id, subject), [])
            elif field:
                paths.append(field.removeprefix("\n"))

    def __len__(self) -> int:
        return len(self._paths)

    def touching(self, folders: set[str]) -> list[SourceCommit]:
        starts = tuple(f"{folder}/".lstrip("/") for folder in folders)
        found = self._paths.items()
        return [commit for commit, paths in found if any(it.startswith(starts) for it in paths)]
