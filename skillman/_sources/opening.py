"""Opening a library's sources. Each is fetched once, however often a command asks for it."""

import os
from typing import TYPE_CHECKING

from skillman._errors import DeniedError, FetchError, NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.command import Progress
from skillman._library.config import Source
from skillman._sources.addresses import Address, kind_at, location_of, readings
from skillman._sources.cache import mark_used
from skillman._sources.commits import Commits
from skillman._sources.contents import Contents, FolderContents

if TYPE_CHECKING:
    from skillman._sources.mirror import Mirror

LIBRARY_PATHS = (layout.STORE, layout.SERVED, ".claude/skills", layout.CONFIG, layout.LOCK)
"""What to pass over in a folder, to see its skills without those of the library in it."""


class Sources:
    """Opens sources for one command."""

    def __init__(self, place: Place, progress: Progress | None = None) -> None:
        self._place = place
        self._progress = progress
        self._mirrors: dict[str, Mirror] = {}
        self._fetched: dict[tuple[str, str | None], SkillmanError | None] = {}
        self._commits: dict[tuple[str, str, str], Commits] = {}
        self.secret_urls: dict[str, str] = {}
        """URLs with a token, by the URL that is stored. They last for one command."""

    def identify(self, address: Address) -> Address:
        """Return an address as a repository, an archive or a site, whichever its server has."""
        candidates = readings(address)
        for candidate in candidates:
            if candidate.secret_url:
                self.secret_urls[candidate.source.url] = candidate.secret_url
        if len(candidates) == 1:
            return candidates[0]
        failures = []
        for candidate in candidates:
            try:
                self.latest(candidate.source)
            except (FetchError, NotFoundError) as error:
                failures.append(error)
            else:
                return candidate
        as_git, as_archive, _ = failures
        message = (
            f"{as_git.message.rstrip('.')}. Nor is it a site, or an archive: {as_archive.message}"
        )
        if isinstance(as_archive, DeniedError) and not isinstance(as_git, DeniedError):
            raise DeniedError(message, as_archive.hint)
        raise FetchError(message, as_git.hint)

    def latest(self, source: Source) -> Contents:
        """Return a source's files at the newest commit of its ref, or as its folder is now."""
        if folder := self._as_folder(source):
            return folder
        mirror = self.fetched(source)
        return mirror.contents(mirror.resolve(source.ref))

    def at(self, source: Source, commit: str | None) -> Contents | None:
        """Return a pinned version, from the cache if it is there. A folder has only its present."""
        if commit is None:
            return self._as_folder(source)
        mirror = self.mirror(source)
        if not mirror.has(commit):
            self.fetched(source._replace(ref=commit))
        return mirror.contents(commit) if mirror.has(commit) else None

    def prefetch(self, source: Source) -> None:
        """Use the network before taking the library's lock. A failure is raised on later use."""
        try:
            self.latest(source)
        except SkillmanError:
            return

    def fetched(self, source: Source) -> "Mirror":
        """Return a source's mirror, after fetching its ref."""
        mirror, request = self.mirror(source), (source.url, source.ref)
        if request not in self._fetched:
            try:
                mirror.fetch(source.ref)
                self._fetched[request] = None
            except SkillmanError as error:
                self._fetched[request] = error
        if failure := self._fetched[request]:
            raise failure
        return mirror

    def mirror(self, source: Source) -> "Mirror":
        """Return a source's mirror, as the cache has it."""
        location = location_of(source, self._place)
        if location not in self._mirrors:
            secret_url = self.secret_urls.get(source.url)
            self._mirrors[location] = _mirror_for(location)(location, secret_url, self._progress)
            mark_used(location)
        return self._mirrors[location]

    def commits(self, source: Source, old: str, new: str) -> Commits:
        """Return the commits between two versions. The log is read once for all skills."""
        if (span := (source.url, old, new)) not in self._commits:
            self._commits[span] = Commits(self.mirror(source), old, new)
        return self._commits[span]

    def _as_folder(self, source: Source) -> Contents | None:
        """Return a source's files if it is read from a folder, and not through git."""
        location = location_of(source, self._place)
        is_bare = all(os.path.exists(f"{location}/{name}") for name in ("HEAD", "objects", "refs"))
        if source.ref or is_bare or not os.path.isabs(location) or not os.path.isdir(location):
            return None
        return FolderContents(location, frozenset(map(self._place.absolute, LIBRARY_PATHS)))


def _mirror_for(location: str) -> type["Mirror"]:
    """Return the kind of mirror that can fetch from a location."""
    if (kind := kind_at(location)) == "git":
        from skillman._sources.mirror import Mirror

        return Mirror
    from skillman._sources.downloads import ArchiveMirror, SiteMirror

    return ArchiveMirror if kind == "archive" else SiteMirror
