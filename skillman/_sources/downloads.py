"""Archives and sites, each kept as a repository with a commit for every version that was fetched.

So they are pinned, updated and merged as any git source is. A commit's id depends on its files
alone, which gives everybody who fetches one version the same pin.
"""

import os
import re
from hashlib import sha256

from skillman._errors import SkillmanError
from skillman._files.system import read_bytes
from skillman._git.objects import Node
from skillman._skill.limits import MIB, LimitError
from skillman._skill.tree import FOLDER
from skillman._sources import archives, sites
from skillman._sources.contents import DownloadContents
from skillman._sources.mirror import Mirror

_LATEST = "refs/heads/main"
_DIGEST = re.compile(r"sha256=([0-9a-f]{64})")


class _Downloaded(Mirror):
    def contents(self, commit: str) -> DownloadContents:
        return DownloadContents(self, commit)

    def _require_pin(self, ref: str | None, hint: str) -> None:
        """There are no branches, but a lock may ask for the commit that it has."""
        if ref and not re.fullmatch(r"[0-9a-f]{40}", ref):
            raise SkillmanError(f"{self._shown} has no version '{ref}'.", hint)

    def _record(self, tree: Node, *refs: str) -> None:
        commit = self.objects.put_fixed_commit(tree.id, "a download")
        with self._locked():
            for ref in refs:
                self._git.references.create(ref, commit, force=True)


class ArchiveMirror(_Downloaded):
    """Each version is tagged `sha256=HEX`, so a source with that ref takes no other bytes."""

    def fetch(self, ref: str | None) -> None:
        digest = _DIGEST.fullmatch(ref or "")
        if digest and ref in self.ref_names():
            return
        self._require_pin(None if digest else ref, "Pin an archive with sha256=HEX, in lower case.")
        data = self._read()
        if digest:
            sites.require_digest(data, digest[1], self._shown)
        tree = archives.unwrapped(archives.unpack(data, self._shown))
        tag = f"refs/tags/sha256={sha256(data).hexdigest()}"
        self._record(self.objects.put(tree), _LATEST, tag)

    def _read(self) -> bytes:
        if not os.path.isabs(self._url):
            from skillman._sources.web import opened_web

            with opened_web(self._progress) as web:
                return web.get(self._url, archives.MOST_BYTES)[0]
        if os.path.getsize(self._url) > archives.MOST_BYTES:
            message = f"{self._shown} is over the limit of {archives.MOST_BYTES // MIB} MiB."
            raise LimitError(message, "Unpack it yourself, and add the folder.")
        return read_bytes(self._url)


class SiteMirror(_Downloaded):
    """A skill whose digest has not changed is not downloaded again."""

    def fetch(self, ref: str | None) -> None:
        from skillman._sources.web import opened_web

        self._require_pin(ref, "A site has only its present one. `skillman hold` stays on it.")
        folders: dict[str, Node | None] = {}
        with opened_web(self._progress) as web:
            for listing in sites.read_index(web, self._url):
                verified = f"refs/verified/{listing.type}/{listing.digest or 'none'}"
                if known := self._git.references.get(verified):
                    folders[listing.key] = Node(FOLDER, self.tree_of(str(known.target)))
                else:
                    folders[listing.key] = node = self.objects.put(sites.download(web, listing))
                    refs = [verified] if listing.digest else []
                    self._record(node, *refs)
        tree = self.objects.graft(None, folders) or self.objects.put({}).id
        self._record(Node(FOLDER, tree), _LATEST)
