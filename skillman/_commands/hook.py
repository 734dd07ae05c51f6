"""`hook install` and `hook uninstall`: having an agent run `sync` at its start and after tools."""

from collections.abc import Sequence

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._library import hook_settings
from skillman._library.agents import agent_name
from skillman._library.change import Change
from skillman._library.hook_settings import HOOKS, hooked_agents, settings_path
from skillman._library.report import Options, Report


def set_hook(
    place: Place, options: Options, *, installed: bool, agents: Sequence[str] = ()
) -> Report:
    """Install or uninstall the hook for some agents.

    With no `agents`, it is installed for Claude Code and upgraded for those that have it, or it
    is uninstalled for all.
    """
    names = [agent_name(entry) or entry for entry in agents]
    if other := next((name for name in names if name not in HOOKS), None):
        hint = f"There are hooks for {', '.join(HOOKS)}. Run `skillman sync` before it starts."
        raise SkillmanError(f"skillman has no hook for {other}.", hint)
    if installed:
        # The user's hook guards their projects too, so it needs no skill of their own. A library
        # that starts here gets only the hooks that were asked for.
        options = options._replace(hook=False)
        with changing(place, options, "hook install", create=place.is_user) as change:
            _install(change, names)
    else:
        with changing(place, options, "hook uninstall") as change:
            _uninstall(change, names or hooked_agents(change.draft) or ["claude"])
    return change.report


def remove_hooks(change: Change) -> None:
    _uninstall(change, hooked_agents(change.draft))


def _install(change: Change, agents: list[str]) -> None:
    """Install the hook for some agents, or else for Claude Code and those that have one."""
    hooked = hooked_agents(change.draft)
    for agent in dict.fromkeys(agents or ["claude", *hooked]):
        path = settings_path(change.place, agent)
        if not hook_settings.install_hook(change, agent):
            change.did("hook", "unchanged", f"already in {path}")
        elif agent in hooked:
            change.did("hook", "installed", f"{path}, which had an older one")
        else:
            change.did("hook", "installed", path)
    hook_settings.warn_if_not_on_path(change)


def _uninstall(change: Change, agents: list[str]) -> None:
    """Remove the hook from these agents' settings."""
    for agent in dict.fromkeys(agents):
        path = settings_path(change.place, agent)
        if hook_settings.uninstall_hook(change, agent):
            change.did("hook", "uninstalled", path)
        else:
            change.did("hook", "unchanged", f"not in {path}")
