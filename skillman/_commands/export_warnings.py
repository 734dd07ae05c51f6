"""What to know before an export is shared: its faults, and what an older one left."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skillman._errors import SkillmanError
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.own_work import own_work_notices
from skillman._library.view import LibraryView
from skillman._skill.header import SKILL_FILE, read_header
from skillman._skill.notice import Notice, a_few
from skillman._skill.spec import FIELDS
from skillman._skill.tree import Tree

_MOST_UPLOADED_FILES = 200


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


def upload_warnings(key: str, tree: Tree) -> Iterator[Notice]:
    """Yield a warning for each reason why claude.ai would refuse a skill as an upload."""
    reasons = []
    if nested := [path for path in sorted(tree) if path.lower().endswith("/skill.md")]:
        reasons.append(f"it may have only one {SKILL_FILE}, and also has {a_few(nested, 3)}")
    if len(tree) > _MOST_UPLOADED_FILES:
        reasons.append(f"it has {len(tree)} files, over the limit of {_MOST_UPLOADED_FILES}")
    with suppress(SkillmanError):
        fields = read_header(tree, key).fields
        if extra := [field for field in fields if field not in FIELDS]:
            reasons.append(f"its frontmatter has {a_few(extra, 5)}, outside the specification")
        if missing := [field for field in ("name", "description") if not fields.get(field)]:
            reasons.append(f"its frontmatter has no {' and no '.join(missing)}")
    for reason in reasons:
        yield Notice("warning", "upload", f"an upload to claude.ai will fail: {reason}", key)
