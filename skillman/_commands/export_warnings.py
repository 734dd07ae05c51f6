"""What to know before an export is shared: faults in one's own text, and what an older one left."""

import os
from collections.abc import Iterable

from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.own_work import own_work_notices
from skillman._library.view import LibraryView
from skillman._skill.header import SKILL_FILE
from skillman._skill.notice import Notice


def export_warnings(library: LibraryView, skills: Iterable[Verdict], to: str) -> list[Notice]:
    """Return the warnings about exporting some skills to the folder or archive `to`."""
    notices = []
    exported = set()
    for skill in skills:
        exported.add(skill.key)
        if skill.serving == skill.local:
            notices += own_work_notices(skill)
    if not os.path.isdir(to):
        return notices
    served = {verdict.key for verdict in Verdicts(library) if verdict.shown}
    for name in sorted(set(os.listdir(to)) - served - exported):
        folder = os.path.join(to, name)
        if os.path.isfile(os.path.join(folder, SKILL_FILE)):
            message = f"{folder} stays, though the library does not serve that skill"
            hint = "If an earlier export wrote it, delete it."
            notices.append(Notice("warning", "leftover", message, name, hint=hint))
    return notices
