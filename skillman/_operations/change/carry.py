"""Planning where the machine's files go: to whichever copy of their skill serves."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from skillman._operations.change.change import Change
from skillman._rules.tree import decode, encode
from skillman._storage import layout
from skillman._storage.files.plan import Move
from skillman._storage.files.privacy import is_transient
from skillman._storage.git.ignoring import IGNORE_FILE, exact_rule, exclude_file


def carry(change: Change, serving: Mapping[str, str], keys: Mapping[str, str]) -> None:
    """`keys` has the skill of each folder that does not bear its name."""
    draft = change.draft
    withheld: dict[str, dict[str, int]] = defaultdict(dict)

    def key_of(folder: str) -> str:
        key = change.heirs.get(folder) or keys.get(folder, posixpath.basename(folder))
        return key if key in serving else change.heirs.get(key, key)

    for folder, remainder in list(draft.remainders.items()):
        if _is_a_copy_of_a_skill(change, folder):
            withheld[key_of(folder)] |= remainder.withheld
            _send_home(change, folder, remainder.belongings, serving.get(key_of(folder)))
    for step in draft.steps() if any(withheld.values()) else ():
        if bits := withheld.get(key_of(step.path)):
            change.withheld[step.path] = change.withheld.get(step.path, {}) | bits


def _is_a_copy_of_a_skill(change: Change, folder: str) -> bool:
    """Another's folder among the agents' is read, but none of its files is ours to move."""
    return folder.startswith(f"{layout.STORE}/") or change.draft.is_planned(folder)


def _send_home(change: Change, folder: str, entries: list[str], serving: str | None) -> None:
    draft = change.draft
    spoken_for = (
        {move.entry for move in change.moves if move.folder == folder} if change.undoes else ()
    )
    entries = [entry for entry in entries if entry not in spoken_for]
    stays = draft.kind(folder) == "folder"
    is_served_copy = stays and not folder.startswith(f"{layout.STORE}/")
    home = folder if is_served_copy or (stays and not serving) else serving
    valued = [entry for entry in entries if not is_transient(entry)]
    moving = valued if stays else entries
    if home is None and valued:
        places = (f"{posixpath.basename(folder)}-files-{number}" for number in count(1))
        aside = (os.path.join(change.place.state, "set-aside", name) for name in places)
        home = next(it for it in aside if not os.path.lexists(it))
        message = f"{', '.join(sorted(valued)[:5])} of {folder}, not in git, is now in {home}"
        change.tell("warning", "set-aside", message, hint="`skillman undo` brings it back.")
    elif home and (home != folder or draft.is_planned(folder)):
        _keep_private(change, home, [it for it in moving if not it.endswith("/")], folder)
    if home and home != folder:
        change.moves += [Move(folder, entry, home) for entry in moving]


def _keep_private(change: Change, home: str, entries: list[str], origin: str) -> None:
    """Have this clone ignore the private files that git's rules would not hide in a new place."""
    draft = change.draft
    if not entries or not home.startswith(f"{layout.STORE}/"):
        return
    tree = draft.read_folder(home) or {}

    def read_planned_rules(inner: str) -> bytes:
        file = tree.get(inner + IGNORE_FILE)
        return file.data if file else b""

    folder = f"{change.place.prefix}{home}/"
    # A rule that hides the whole skill may be lifted one day.
    rules = draft.privacy.rules.with_folder(folder, read_planned_rules)
    rules = rules.without_rules_that_hide(folder)
    exposed = []
    for entry in entries:
        path = f"{entry}/" if draft.kind(f"{origin}/{entry}") == "folder" else entry
        if not rules.ignores(folder + path):
            exposed.append(folder + entry)
    exclude_from_git(change, exposed)


def exclude_from_git(change: Change, paths: list[str]) -> None:
    """Have this clone ignore some paths, which are from the top of the work tree."""
    file = exclude_file(change.place)
    old = decode(change.draft.read_file(file) or b"")
    known = old.splitlines(keepends=True)
    rules = [rule for rule in map(exact_rule, paths) if rule not in known]
    if rules:
        change.generated.add(file)
        change.draft.write_file(file, encode(f"{old.rstrip()}\n{''.join(rules)}"))
