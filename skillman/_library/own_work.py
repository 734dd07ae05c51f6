"""What a person's own text should not have when it is shared: a secret, or an unfilled template."""

from skillman._library.evaluate import Verdict
from skillman._library.render import unedited_copy
from skillman._library.report import placed
from skillman._skill.header import skill_file
from skillman._skill.notice import Notice
from skillman._skill.risks import risk_notices
from skillman._skill.tree import Tree, text_of

TEMPLATE_DESCRIPTION = "Say what {} does, and when an agent should use it."
TEMPLATE_STEP = "Write the first step here."
"""What `new` writes for a person to replace."""

SECRET_HINT = "Take it out. If it was ever committed or shared, revoke it too."


def own_work_notices(skill: Verdict) -> list[Notice]:
    """Return the warnings about a local skill's own text. Upstream's text in a fork has none."""
    if skill.local is None:
        return []
    upstream: Tree = {}
    if skill.kind == "fork":
        upstream = unedited_copy(skill.library, skill.key, skill.provenance)
    notices = template_notices(skill.key, skill.tree)
    for risk in risk_notices(upstream, skill.tree):
        if risk.code == "risk-secret":
            notices.append(
                Notice("warning", "secret", risk.message, None, risk.path, risk.line, SECRET_HINT)
            )
    return [placed(notice, skill.key, skill.local) for notice in notices]


def template_notices(key: str, tree: Tree) -> list[Notice]:
    """Return a warning for each line of a SKILL.md that is still as `new` wrote it."""
    main = skill_file(tree)
    if main is None:
        return []
    notices = []
    for number, line in enumerate(text_of(tree[main]).split("\n"), 1):
        if TEMPLATE_DESCRIPTION.format(key) in line or line.lstrip("1.- ") == TEMPLATE_STEP:
            message, hint = "it still has the text that `new` wrote", "Replace it with your own."
            notices.append(Notice("warning", "template", message, None, main, number, hint))
    return notices
