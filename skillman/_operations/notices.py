"""What to tell a person about a skill that cannot serve as it is."""

import posixpath
import shlex

from skillman._rules.notice import Notice
from skillman._storage import layout
from skillman._storage.serving import Standing


def failure_notices(standing: Standing) -> list[Notice]:
    """One for each failure, the last with the next step."""
    name = shlex.quote(standing.key)
    if standing.state != "quarantined":
        code, lead, hint = "unloadable", "does not load", "Mend it; nothing was changed."
    else:
        code, lead = "quarantined", "quarantined"
        hint = (
            f"{_instead(standing)} See `skillman diff {name}`, then `skillman restore {name}` to "
            f"bring back what was lost, or `skillman accept {name}` if it was meant."
        )
    return [
        Notice(
            "error",
            code,
            f"{lead}: {failure.message}",
            standing.key,
            posixpath.normpath(f"{standing.local}/{failure.path}"),
            failure.line,
            hint if failure is standing.failures[-1] else "",
        )
        for failure in standing.failures
    ]


def _instead(standing: Standing) -> str:
    if standing.serving is None:
        return "Nothing serves in its place."
    if standing.serving.startswith(layout.STAND_IN):
        return "A copy of its base serves in its place."
    return "The original serves in its place."
