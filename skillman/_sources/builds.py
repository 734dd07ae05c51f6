"""Choosing among copies of one skill that a source has built for different agents."""

import re
from collections.abc import Sequence

from skillman._files.layout import SERVED
from skillman._library.agents import AGENTS, agent_name


def build_of(path: str) -> str | None:
    """Return whom a skill's path says it was built for: a folder like `.x/skills`, or an agent."""
    *above, _ = path.split("/")
    if len(above) >= 2 and above[-2].startswith(".") and above[-1] == "skills":
        return f"{above[-2]}/skills"
    words = re.findall(r"[a-z]+", "/".join(above).lower())
    return next((word for word in words if word in AGENTS), None)


def are_builds(paths: Sequence[str]) -> bool:
    """Return whether some copies of a skill were built for several agents.

    One copy in an agent's folder is no build. It is more likely what the author has installed.
    """
    return len({build_of(path) for path in paths} - {None}) > 1


def build_rank(path: str, agents: Sequence[str]) -> int:
    """Rank a build for a library with this `agents` setting. The lowest is the best.

    A build's commands name the folder that it was built for, so a served folder comes first.
    """
    names = [name for name in map(agent_name, agents) if name]
    served = [AGENTS[name].project[0] for name in names]
    read = [folder for name in names for folder in AGENTS[name].project]
    # A skill in the usual place, `skills/NAME`, is the one that its author offers to everyone.
    if path.count("/") <= 1 and not path.startswith(".") and build_of(path) is None:
        return -1
    wanted = [*served, SERVED, *names, *read]
    build = build_of(path)
    if build in wanted:
        return wanted.index(build)
    return len(wanted) if build is None else len(wanted) + 1
