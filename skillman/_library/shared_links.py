"""The links that everyone else needs, in a clone that cannot make links and serves copies.

They live on in git alone: in each commit, and in the index, which is told not to look for them.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from skillman._files import layout
from skillman._git.index import IndexEntry, Mask, read_index, set_skipped, stage
from skillman._git.objects import Node, node_of
from skillman._git.repository import Commit, unfinished_git_work
from skillman._library.change import Change, PlannedLink
from skillman._library.copies import Copy
from skillman._library.links import WAY_OUT, Served, link_target
from skillman._library.shipped import recorded_executables
from skillman._skill.relocation import TO_ROOT
from skillman._skill.tree import EXECUTABLE, LINK, REGULAR, File, decode, with_folders

_PRISTINE = re.compile(
    rf"{layout.STORE}/(?:\.base|\.support|\.plugins|upstream/[^/]+|\.rewritten-[^/]+)/[^/]+"
)


class SharedLinks:
    """Plans the links that only git will hold, and keeps the index in step with them."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._draft = change.draft
        self._place = change.place
        self._mask = Mask(change.place, change.draft.privacy.git_config)
        self._targets: dict[str, str] = {}
        """Where each link leads, from the library's root."""
        self._folder_links: dict[str, str] = {}

    def behind_folder_links(self, folders: list[str]) -> list[str]:
        """Return the folders that other clones serve for these, through a link to a folder."""
        found = []
        for folder in folders:
            if os.path.isabs(folder):
                continue
            for path in (above.rstrip("/") for above in with_folders([folder])):
                is_suspect = path in self._mask.paths or self._draft.kind(path) == "file"
                if is_suspect and self._draft.machine.why_no_links and (to := self._tracked(path)):
                    self._folder_links[path] = to
                    found.append(posixpath.normpath(to + folder.removeprefix(path)))
        return [
            folder
            for folder in dict.fromkeys(found)
            if folder not in folders and not folder.startswith(("..", "/", f"{layout.STORE}/"))
        ]

    def plan(self, copies: Mapping[str, Copy], folders: list[str], served: Served) -> None:
        """Have the commit hold what it would if links had been made in place of these copies."""
        change, draft = self._change, self._draft
        if not (copies or self._mask.paths) or not draft.machine.why_no_links:
            return
        beyond = tuple(f"{path}/" for path in self._folder_links)
        origins = {
            path: copy.origin
            for path, copy in copies.items()
            if path not in served.members and copy.way_to_root == TO_ROOT
        }
        origins |= {path: entry.folder for path, entry in served.plugins.items()}
        self._targets = {
            path: origin
            for path, origin in origins.items()
            if not change.library.config.copies
            and not os.path.isabs(path)
            and not path.startswith(beyond)
            and (path in copies or draft.kind(path) is None)
        }
        if self._targets:
            self._mask.require_possible()
        masked = self._mask.paths - self._folder_links.keys()
        gone = {path for path in masked if not draft.kind(path)}
        entries = served.entries | served.plugins
        for path in self._targets.keys() | gone | (self._mask.paths & copies.keys()):
            self._commit_link(path)
            if path in self._targets and path in entries and entries[path].key != WAY_OUT:
                change.links[path] = PlannedLink(entries[path].key, serves=True)
        if served.plugins and any(map(draft.is_planned, served.members)):
            message = "a plugin is served by links, so here only its skills are served"
            change.tell("note", "copies", message)

    @contextmanager
    def kept_in_git(self) -> Iterator[None]:
        """Hide the links from the work tree while the block applies the plan, then stage them.

        Each step can be repeated, so a kill does no harm.
        """
        wanted, former = {*self._targets, *self._folder_links}, self._mask.paths
        if wanted:
            self._mask.add(wanted)
            self._skip(wanted, is_skipped=True)
        for path in self._folder_links:
            if os.path.isfile(text_file := self._place.absolute(path)):
                os.unlink(text_file)
        yield
        if not (wanted or former or self._draft.machine.is_lossy):
            return
        for path in self._mask.file, f"{self._place.git_dir}/index":
            self._draft.locate(path)
        if self._change.report.commit:
            vars(self).pop("_index", None)
        if not unfinished_git_work(self._place):
            self._stage_what_git_missed()
        self._skip(wanted, is_skipped=True)
        if unwanted := former - wanted:
            self._skip(unwanted, is_skipped=False)
            self._mask.remove(unwanted)

    @cached_property
    def _index(self) -> dict[str, IndexEntry]:
        paths = (*self._targets, *self._folder_links, *self._mask.paths, layout.STORE)
        return read_index(self._place.root, *{path.partition("/")[0] for path in paths})

    def _tracked(self, path: str) -> str | None:
        """Return where the link that git tracks at a path leads, from the library's root."""
        entry = read_index(self._place.root, path).get(path)
        if not entry or entry.node.mode != LINK:
            return None
        target = decode(self._draft.objects.read_file(entry.node).data)
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))

    def _link(self, path: str, origin: str) -> File:
        return File(os.fsencode(link_target(self._place, path, origin)), LINK)

    def _commit_link(self, path: str) -> None:
        """Have the commit hold the right link at a path, or none if none is wanted."""
        change, draft = self._change, self._draft
        if not change.commits or change.repository is None:
            return
        link = self._link(path, self._targets[path]) if path in self._targets else None
        committed = change.repository.node_at(self._head, path)
        wanted = node_of(link) if link else None
        is_stale = committed != wanted
        if draft.is_planned(path) or (is_stale and (not committed or committed.mode == LINK)):
            draft.keep(path)
            change.former_copies.add(path)
            change.committed_as[path] = draft.objects.put(link) if link else None

    @cached_property
    def _head(self) -> Commit | None:
        return self._change.repository.head() if self._change.repository else None

    def _skip(self, paths: set[str], is_skipped: bool) -> None:
        """Tell git whether to look on disk for those of these paths that it has as links."""
        links = {path: self._index[path] for path in paths if self._has_mode(path, LINK)}
        changing = [path for path in links if links[path].is_skipped != is_skipped]
        set_skipped(self._place, changing, is_skipped)
        for path in changing:
            self._index[path] = links[path]._replace(is_skipped=is_skipped)

    def _stage_what_git_missed(self) -> None:
        """Stage the links and modes of the files that were added, which `git add` cannot see."""
        change = self._change
        links = {path: self._link(path, origin) for path, origin in self._targets.items()}
        stale = {
            path: link
            for path, link in links.items()
            if (path not in self._index or self._index[path].node != node_of(link))
            # By another name, since the copy's own exclusion hides the link too.
            and not self._draft.privacy.rules.ignores(f"{self._place.prefix}{path}-link")
        }
        tracked = with_folders(self._index) if stale else set()
        nodes = self._lost_modes() | {
            path: self._draft.objects.put(link)
            for path, link in stale.items()
            if self._may_stage(path, tracked)
        }
        stage(self._place, nodes)
        self._index.update({path: IndexEntry(node, False) for path, node in nodes.items()})
        if nodes:
            message = f"staged {len(nodes)} link(s) and mode(s), such as {min(nodes)}"
            change.tell("note", "staged", f"{message}, which `git add` cannot see here")
        if change.report.skills and any(map(self._draft.is_planned, stale.keys() - nodes.keys())):
            message = "`git add` cannot see links and modes here, and others need them"
            hint = "After `git add`, run `skillman sync` before you commit. It stages them."
            change.tell("note", "not-staged", message, hint=hint)

    def _may_stage(self, path: str, tracked: set[str]) -> bool:
        """Return whether a link is fit for any commit: it leads to tracked files, past no fork."""
        if not self._has_mode(path, LINK) and {path, f"{path}/"} & tracked:
            return False
        origin = f"{self._targets[path]}/"
        fork = f"{layout.local_folder(posixpath.basename(path))}/"
        return origin in tracked and (origin == fork or fork not in tracked)

    def _lost_modes(self) -> dict[str, Node]:
        """Return the staged files that should be executable, in originals, bases and forks."""
        if self._draft.machine.keeps_modes:
            return {}
        lost: list[str] = []
        for folder in {found[0] for path in self._index if (found := _PRISTINE.match(path))}:
            for name in recorded_executables(self._place, folder) or ():
                if self._has_mode(path := f"{folder}/{name}", REGULAR):
                    # Where a base has lost the bit on its way into git, so has its fork.
                    lost += path, path.replace(layout.BASE, layout.LOCAL, 1)
        plain = (path for path in lost if self._has_mode(path, REGULAR))
        return {path: self._index[path].node._replace(mode=EXECUTABLE) for path in plain}

    def _has_mode(self, path: str, mode: int) -> bool:
        return path in self._index and self._index[path].node.mode == mode
