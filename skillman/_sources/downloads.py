"""Archives and sites, each kept as a repository with a commit for every version that was fetched.

So they are pinned, updated and merged as any git source is. A commit's id depends on its files
alone, which gives everybody who fetches one version the same pin.
"""

import json
import os
import re
from collections.abc import Mapping
from hashlib import sha256

from skillman._errors import SkillmanError
from skillman._files.system import read_bytes
from skillman._git.objects import Node
from skillman._skill import limits
from skillman._skill.header import SKILL_FILE
from skillman._skill.limits import MIB, LimitError
from skillman._skill.tree import FOLDER, File, Tree
from skillman._sources import archives, sites
from skillman._sources.addresses import is_skill_file
from skillman._sources.contents import DownloadContents
from skillman._sources.mirror import Mirror
from skillman._sources.web import Web

_LATEST = "refs/heads/main"
_DIGEST = re.compile(r"sha256=([0-9a-f]{64})")
# In a site's commit, why each skill that is absent from it was refused. No key starts with a dot.
_REFUSED = ".refused.json"


class _Downloaded(Mirror):
    """A mirror whose commits are made here, from downloads."""

    def contents(self, commit: str) -> DownloadContents:
        return DownloadContents(self, commit)

    def _require_pin(self, ref: str | None, hint: str) -> None:
        """Refuse a ref, unless it is a commit: there are no branches, but a lock has a pin."""
        if ref and not re.fullmatch(r"[0-9a-f]{40}", ref):
            raise SkillmanError(f"{self._shown} has no version '{ref}'.", hint)

    def _record(self, tree: Node, *refs: str) -> None:
        """Commit a tree, and point some refs at the commit."""
        commit = self.objects.put_fixed_commit(tree.id, "a download")
        with self._locked():
            for ref in refs:
                self._git.references.create(ref, commit, force=True)


class ArchiveMirror(_Downloaded):
    """An archive, or a lone SKILL.md.

    Each version is tagged `sha256=HEX`, so a source with that ref takes no other bytes.
    """

    def fetch(self, ref: str | None) -> None:
        """Download and record the present version, unless `ref` is a digest that is cached."""
        digest = _DIGEST.fullmatch(ref or "")
        if digest and ref in self.ref_names():
            return
        self._require_pin(None if digest else ref, "Pin an archive with sha256=HEX, in lower case.")
        data = self._read()
        if digest:
            sites.require_digest(data, digest[1], self._shown)
        if is_skill_file(self._shown):
            sites.refuse_web_page(data, self._shown)
            tree: Tree = {SKILL_FILE: File(data)}
        else:
            tree = archives.unwrapped(archives.unpack(data, self._shown))
        tag = f"refs/tags/sha256={sha256(data).hexdigest()}"
        self._record(self.objects.put(tree), _LATEST, tag)

    def _read(self) -> bytes:
        """Return the bytes of the file or the URL, within the limit."""
        if not os.path.isabs(self._url):
            most_bytes = limits.FILE_BYTES if is_skill_file(self._url) else archives.MOST_BYTES
            with Web(self._url, self._progress) as web:
                return web.get(self._url, most_bytes).data
        if os.path.getsize(self._url) > archives.MOST_BYTES:
            message = f"{self._shown} is over the limit of {archives.MOST_BYTES // MIB} MiB."
            raise LimitError(message, "Unpack it yourself, and add the folder.")
        return read_bytes(self._url)


class SiteMirror(_Downloaded):
    """A site's skills, each in a folder that is named by its key."""

    def contents(self, commit: str) -> DownloadContents:
        return _SiteContents(self, commit)

    def fetch(self, ref: str | None) -> None:
        """Record the skills that the site lists. One that fails is refused, and the rest go on."""
        self._require_pin(ref, "A site has only its present one. `skillman hold` stays on it.")
        entries: dict[str, Node | None] = {}
        with Web(self._url, self._progress) as web:
            listings, refused = sites.read_index(web, self._url)
            for listing in listings:
                try:
                    entries[listing.key] = self._skill(web, listing)
                except SkillmanError as error:
                    refused[listing.key] = error.message.rstrip(".")
        if refused and not entries:
            key, reason = next(iter(refused.items()))
            message = f"No skill of {self._shown} can be had. {key} is refused: {reason}."
            raise SkillmanError(message, "Try again later, or tell the site's owner.")
        if refused:
            entries[_REFUSED] = self.objects.put(File(json.dumps(refused, sort_keys=True).encode()))
        tree = self.objects.graft(None, entries) or self.objects.put({}).id
        self._record(Node(FOLDER, tree), _LATEST)

    def _skill(self, web: Web, listing: sites.Listing) -> Node:
        """Return a skill's folder. One whose digest has been seen is not downloaded again."""
        if not listing.digest:
            return self.objects.put(sites.download(web, listing))
        verified = f"refs/verified/{listing.type}/{listing.digest}"
        if known := self._git.references.get(verified):
            return Node(FOLDER, self.tree_of(str(known.target)))
        folder = self.objects.put(sites.download(web, listing))
        self._record(folder, verified)
        return folder


class _SiteContents(DownloadContents):
    """One version of a site."""

    def refused(self) -> Mapping[str, str]:
        found = self.resolve(_REFUSED)
        return dict(json.loads(self.read(*found))) if found else {}
