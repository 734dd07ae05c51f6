"""What adopting a skill and adopting a plugin have in common."""

from collections.abc import Collection

from skillman._errors import SkillmanError
from skillman._operations.accept import accept_state
from skillman._operations.change.change import Change
from skillman._operations.skills import guarding
from skillman._rules.tree import Tree
from skillman._storage.agents import agent_needed_for
from skillman._storage.config import Source, set_member
from skillman._storage.sources.addresses import Address, location_of
from skillman._storage.view import Original


def subscription(change: Change, address: Address) -> tuple[str, Source]:
    """The library's entry for this source, or a new one under a free name."""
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


def fork_as_found(change: Change, original: Original, base: Tree, copy: Tree) -> None:
    """It served until now, so it goes on serving, whatever the gate says."""
    key = original.key
    guarding.create_fork(change, original, base, copy)
    if (fork := change.survey().find(key)).failures:
        accept_state(change, fork)
        lost = "; ".join(failure.message for failure in fork.failures)
        hint = f"See `skillman diff {key}`. `skillman unfork {key}` serves the original."
        message = f"it keeps serving, though the gate would fail its edits: {lost}"
        change.tell("warning", "degraded", message, key, hint)


def forget_risks(change: Change, keys: Collection[str]) -> None:
    """What was installed already is not newly risky."""
    notices = change.report.notices
    notices[:] = [n for n in notices if n.skill not in keys or not n.code.startswith("risk-")]


def keep_serving(change: Change, folder: str) -> None:
    """Add the agent that reads this folder, if it would otherwise see nothing."""
    if agent := agent_needed_for(change.library, folder):
        with change.editing_config() as document:
            document.setdefault("agents", change.library.config.agents)
            set_member(document, "agents", agent, True)
