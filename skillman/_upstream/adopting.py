"""What adopting a skill and adopting a plugin have in common."""

from collections.abc import Collection
from functools import partial

from skillman._errors import SkillmanError
from skillman._library import forks
from skillman._library.agents import agent_needed_for
from skillman._library.change import Change
from skillman._library.config import Source, set_member
from skillman._library.forks import accept_state
from skillman._library.view import Original
from skillman._skill.tree import Tree, executables, fingerprints
from skillman._sources.addresses import Address, location_of
from skillman._sources.contents import Contents
from skillman._upstream.parts import drop_unneeded_support
from skillman._upstream.support import SupportInstaller


def subscription(change: Change, address: Address) -> tuple[str, Source]:
    """Return the library's entry for this source, or a new one under a free name."""
    known, place = change.library.config.sources, change.place
    wanted = location_of(address.source, place).removesuffix(".git"), address.source.ref
    for name, source in known.items():
        try:
            found = location_of(source, place).removesuffix(".git"), source.ref
        except SkillmanError:
            continue
        if found == wanted and address.source.path in ("", source.path):
            return name, source
    names = (address.name, *(f"{address.name}-{n}" for n in range(2, len(known) + 2)))
    return next(name for name in names if name not in known), address.source._replace(skills=[])


def pin_version(change: Change, original: Original, files: Tree) -> None:
    """Install one version of a skill, and leave the rest of its source where it is pinned."""
    name, key = original.source, original.key
    pinned = change.library.lock[name]
    pin = original.pin._replace(
        files=fingerprints(files),
        tree=change.draft.write(original.folder, files).id,
        executable=executables(files),
        commit=None if original.commit == pinned.commit else original.commit,
    )
    others = {path: other for path, other in pinned.others.items() if other != key}
    change.pin(name, pinned._replace(skills=pinned.skills | {key: pin}, others=others))


def add_support(change: Change, source: str, contents: Contents, keys: Collection[str]) -> None:
    """Install the support files that some newly pinned skills lack, from their version."""
    with change.attempt(partial(change.tell_error, "support")):
        SupportInstaller(change, source, contents).run(held=(), changed=keys, only_adds=True)
    drop_unneeded_support(change)


def fork_as_found(change: Change, original: Original, base: Tree, copy: Tree) -> None:
    """Fork an edited copy. It served until now, so it goes on serving, whatever the gate says."""
    key = original.key
    forks.create_fork(change, original, base, copy)
    if (fork := change.evaluate().find(key)).failures:
        accept_state(change, fork)
        lost = "; ".join(failure.message for failure in fork.failures)
        hint = f"If that was not meant, `skillman edits {key}` lists each edit, to keep or drop."
        message = f"it has less than its original, which is accepted as meant: {lost}"
        change.tell("warning", "degraded", message, key, hint)


def forget_risks(change: Change, keys: Collection[str]) -> None:
    """Drop the risk notices of some skills, since what was installed already is not newly risky."""
    change.report.notices[:] = [
        notice
        for notice in change.report.notices
        if notice.skill not in keys or not notice.code.startswith("risk-")
    ]


def keep_serving(change: Change, folder: str) -> None:
    """Add the agent that reads this folder, if it would otherwise see nothing."""
    if agent := agent_needed_for(change.library, folder):
        with change.editing_config() as document:
            document.setdefault("agents", change.library.config.agents)
            set_member(document, "agents", agent, True)
