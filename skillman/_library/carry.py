"""Planning where private files go: to whichever copy of their skill serves."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from skillman._files import layout
from skillman._git.ignoring import IGNORE_FILE, exact_rule, exclude_file
from skillman._git.privacy import is_transient
from skillman._library.change import Change
from skillman._library.plan import Move
from skillman._skill.tree import decode, encode

_MOST_NAMED = 5


def carry_private_files(
    change: Change, serving: Mapping[str, str], keys_by_folder: Mapping[str, str]
) -> None:
    """Plan the moves of private files, and have new copies keep the permissions of the old.

    `serving` has the folder that serves for each key.
    """
    draft = change.draft
    withheld: dict[str, dict[str, int]] = defaultdict(dict)

    def key_of(folder: str) -> str:
        key = change.heirs.get(folder) or keys_by_folder.get(folder, layout.key_at(folder))
        return key if key in serving else change.heirs.get(key, key)

    for folder, remainder in list(draft.remainders.items()):
        # Another's folder among the agents' is read too, but none of its files is ours to move.
        if folder.startswith(f"{layout.STORE}/") or draft.is_planned(folder):
            withheld[key_of(folder)] |= remainder.withheld
            _send_home(change, folder, remainder.private, serving.get(key_of(folder)))
    if any(withheld.values()):
        for step in draft.steps():
            if bits := withheld.get(key_of(step.path)):
                change.withheld[step.path] = change.withheld.get(step.path, {}) | bits


def _send_home(change: Change, folder: str, entries: list[str], serving: str | None) -> None:
    """Plan the moves of one folder's private entries. With no copy left, they are set aside."""
    draft = change.draft
    if change.undoes:
        moved_back = {move.entry for move in change.moves if move.folder == folder}
        entries = [entry for entry in entries if entry not in moved_back]
    folder_stays = draft.kind(folder) == "folder"
    is_in_agents_folder = not folder.startswith(f"{layout.STORE}/")
    home = folder if folder_stays and (is_in_agents_folder or not serving) else serving
    valued = [entry for entry in entries if not is_transient(entry)]
    moving = valued if folder_stays else entries
    if home is None and valued:
        home = _free_folder_aside(change, posixpath.basename(folder))
        named = ", ".join(sorted(valued)[:_MOST_NAMED])
        message = f"{named} of {folder}, not in git, is now in {home}"
        change.tell("warning", "set-aside", message, hint="`skillman undo` brings it back.")
    elif home and (home != folder or draft.is_planned(folder)):
        _keep_private(change, folder, [entry for entry in moving if not entry.endswith("/")], home)
    if home and home != folder:
        change.moves += [Move(folder, entry, home) for entry in moving]


def _free_folder_aside(change: Change, name: str) -> str:
    aside = os.path.join(change.place.state, "set-aside")
    candidates = (os.path.join(aside, f"{name}-files-{number}") for number in count(1))
    return next(folder for folder in candidates if not os.path.lexists(folder))


def _keep_private(change: Change, origin: str, entries: list[str], home: str) -> None:
    """Have this clone ignore the private entries that git's rules would not hide in `home`."""
    draft = change.draft
    if not entries or not home.startswith(f"{layout.STORE}/"):
        return
    tree = draft.read_folder(home) or {}

    def read_planned_rules(inner: str) -> bytes:
        file = tree.get(inner + IGNORE_FILE)
        return file.data if file else b""

    folder = f"{change.place.prefix}{home}/"
    rules = draft.privacy.rules.with_folder(folder, read_planned_rules)
    # A rule that hides the whole skill may be lifted one day.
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
