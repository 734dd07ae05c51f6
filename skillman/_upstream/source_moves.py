"""What a source's new version brings, for whoever reviews the change."""

import re
from contextlib import suppress
from dataclasses import replace

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library.change import Change
from skillman._library.lock import Pin, PinnedSource
from skillman._library.report import ChangedOriginal, SourceMove
from skillman._sources.addresses import kind_at, location_of

# A repository by HTTPS or SSH. Its parts hold nothing that could end a link in Markdown.
_HOSTED = re.compile(
    r"(?:https://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|(?:[\w.-]+@)?(?P<scp>[\w.-]+):)"
    r"(?P<path>[\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/?",
    re.ASCII,
)
_COMPARE_PAGES = {"github": "compare", "gitlab": "-/compare", "codeberg": "compare"}
"""Where a forge compares two commits, by the first label of its host name."""


def source_move(change: Change, name: str, old: PinnedSource) -> SourceMove | None:
    """Return how a source's entry in the lock has changed since it was `old`, if it has."""
    new, source = change.library.lock[name], change.library.config.sources[name]
    before, after = old.skills | old.parts, new.skills | new.parts
    changed, paths = [], set()
    for key in sorted(before.keys() | after.keys()):
        pin = after.get(key)
        former_keys = [key, *(pin.formerly if pin else ())]
        old_pin = next((before[former] for former in former_keys if former in before), None)
        if original := _changed_original(key, old_pin, pin):
            changed.append(replace(original, is_disabled=change.library.is_disabled(name, key)))
            if key.endswith(layout.SUPPORT_SUFFIX):
                paths |= set(original.files)
            else:
                paths |= {each.path for each in (old_pin, pin) if each}
    if not changed and old.commit == new.commit:
        return None
    link, subjects = None, []
    if old.commit and new.commit and old.commit != new.commit:
        with suppress(SkillmanError, OSError):
            location = location_of(source, change.place)
            if kind_at(location) == "git":
                link = compare_url(location, old.commit, new.commit)
                commits = change.sources.commits(source, old.commit, new.commit)
                subjects = [commit.subject for commit in commits.touching(paths)]
    return SourceMove(name, old.commit, new.commit, link, tuple(subjects), tuple(changed))


def compare_url(location: str, old: str, new: str) -> str | None:
    """Return the web page that compares two commits of a repository, if its forge is known."""
    match = _HOSTED.fullmatch(location)
    if match is None:
        return None
    host = (match["web"] or match["ssh"] or match["scp"]).lower().removeprefix("www.")
    page = _COMPARE_PAGES.get(host.partition(".")[0])
    # A name with no dot is an alias in someone's SSH config.
    if page is None or "." not in host:
        return None
    return f"https://{host}/{match['path']}/{page}/{old}...{new}"


def _changed_original(key: str, old: Pin | None, new: Pin | None) -> ChangedOriginal | None:
    """Return what differs between two pins of a skill or part, if any of its files does."""
    before, after = _files_of(old), _files_of(new)
    paths = sorted({path for path, *_ in before ^ after})
    if not paths:
        return None
    description = ""
    if new and not layout.is_part(key) and (old is None or old.description != new.description):
        description = new.description
    return ChangedOriginal(key, tuple(paths), description)


def _files_of(pin: Pin | None) -> set[tuple[str, str, bool]]:
    """Return each file's path, its fingerprint, and whether it is executable."""
    if pin is None:
        return set()
    return {(path, digest, path in pin.executable) for path, digest in pin.files.items()}
