"""Installing what a source's skills share: its support files, and its plugins' own files.

Each is a part. It has an original, and is forked, merged, guarded and held as a skill is.
"""

from collections.abc import Iterable

from skillman._files import layout
from skillman._git.patches import patch
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.links import linked_skills
from skillman._library.lock import part_pin
from skillman._library.pristine import pristine_original
from skillman._library.report import placed
from skillman._library.support import mentioned_support
from skillman._skill.risks import risk_notices
from skillman._skill.tree import Tree, executables, fingerprints


def installed_part(change: Change, source: str, key: str) -> Tree:
    """Return a part's files as they were installed, or none if it is not."""
    original = change.library.original_of(key, source)
    if original is None:
        return {}
    if original.folder in change.damaged:
        return change.library.read_or_nothing(original.folder)
    return pristine_original(change, original)


def install_part(change: Change, source: str, key: str, tree: Tree, path: str = "") -> bool:
    """Make these files a part's original, or with none remove it. Return whether that changed it.

    `path` is the part's folder in its source.
    """
    library, folder = change.library, layout.upstream_folder(source, key)
    parts = dict(library.lock[source].parts)
    old = parts.pop(key, None)
    found = change.draft.read_folder(folder) or {}
    is_same = old and (old.files, old.executable) == (fingerprints(tree), executables(tree))
    if (is_same and old and old.tree and folder not in change.damaged) or not (old or tree):
        return False
    if found and found != tree and not library.matches(found, old.files if old else {}):
        change.set_aside(key, found, f"{folder} was not what the lock records")
    if tree:
        parts[key] = part_pin(key, fingerprints(tree))._replace(
            path=path,
            tree=change.draft.write(folder, tree).id,
            executable=executables(tree),
            skills=sorted(set(linked_skills(tree).values())),
        )
    else:
        change.draft.remove(folder)
    change.pin(source, library.lock[source]._replace(parts=parts))
    _report_risks(change, key, folder, old=found, new=tree)
    if tree:
        _bring_fork_along(change, key, tree)
    return not is_same


def drop_unneeded_support(change: Change) -> None:
    """Remove the support files that a removed source or a released skill has left, once unused."""
    library = change.library
    unowned = []
    for source, pinned in library.lock.items():
        owned = {pin.support for pin in pinned.skills.values()}
        if source in library.config.sources or pinned.skills:
            owned.add(source)
        for key in pinned.parts:
            if key.endswith(layout.SUPPORT_SUFFIX) and layout.bare_name(key) not in owned:
                unowned.append((source, key))
    if not unowned:
        return
    in_use = mentioned_support(local_skills(change))
    for source, key in unowned:
        if layout.bare_name(key) not in in_use:
            install_part(change, source, key, {})
            report_lasting_fork(change, key)
        pinned = library.lock[source]
        if source not in library.config.sources and not (pinned.skills or pinned.parts):
            change.pin(source, None)


def report_lasting_fork(change: Change, key: str) -> None:
    """Say where a person's work is, when a part's original has gone and its fork has not."""
    if change.draft.kind(layout.provenance_file(key)):
        message = f"its original is gone, and your fork of it stays in {layout.local_folder(key)}"
        change.tell("warning", "orphan", message, key, f"`skillman remove {key}` takes that too.")


def local_skills(change: Change) -> Iterable[Tree]:
    """Yield the files of each skill in `local/`, one at a time."""
    verdicts = change.evaluate()
    keys = (key for key in verdicts.local_keys() if not layout.is_part(key))
    return (verdicts.evaluate(key).tree for key in keys)


def _report_risks(change: Change, key: str, folder: str, old: Tree, new: Tree) -> None:
    """Add the risks of a part's new version to the report, and in a dry run its diff."""
    for notice in risk_notices(old, new):
        # Only in a plugin does an agent start what a hooks.json or an .mcp.json names.
        if notice.code != "risk-hooks" or key.endswith(layout.PLUGIN_SUFFIX):
            change.report.notices.append(placed(notice, layout.bare_name(key), folder))
    if change.report.dry_run:
        change.report.diff += patch(old, new, folder)


def _bring_fork_along(change: Change, key: str, upstream: Tree) -> None:
    """Give a part's fork upstream's new files and its links to skills, without waiting for a merge.

    The skills have moved on already, and would otherwise refer to what the fork lacks.
    """
    fork = change.local_verdict(key)
    if not (fork and fork.provenance and change.library.has_sound_base(key, fork.provenance)):
        return
    record = fork.provenance
    base = change.library.read_base(key, record)
    old_links, new_links = linked_skills(base), linked_skills(upstream)
    gone = old_links.keys() - new_links.keys()
    arriving = {
        path: file
        for path, file in upstream.items()
        if (path not in base and _is_free(path, fork.tree, base))
        or (path in new_links and path in fork.tree)
    }
    new_base = {path: file for path, file in base.items() if path not in gone} | arriving
    if new_base == base:
        return
    tree = {path: file for path, file in fork.tree.items() if path not in gone} | arriving
    followed = forks.new_provenance(change, key, new_base, record.origin)
    baseline = record.baseline._replace(
        base=followed.base.tree, outline=record.baseline.outline.without(gone)
    )
    forks.write_guarded(change, key, tree, followed._replace(baselines=[baseline]))


def _is_free(path: str, *trees: Tree) -> bool:
    """Return whether a new file could go at a path in each tree, with nothing in its way."""
    return not any(
        f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/")
        for tree in trees
        for other in tree
    )
