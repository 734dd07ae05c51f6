"""`new`: starting a hand-written skill."""

from skillman._errors import SkillmanError
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._rules.skill.header import SKILL_FILE, read_header
from skillman._rules.skill.names import key_of
from skillman._rules.skill.notes import new_skill, visible
from skillman._rules.skill.spec import spec_warnings
from skillman._rules.tree import File, encode
from skillman._storage import layout
from skillman._storage.layout import Place


def new(place: Place, options: Options, name: str, description: str | None) -> Report:
    """Write a hand-written skill that follows the specification."""
    key = key_of(name)
    description = visible(description or f"Say what {key} does, and when an agent should use it.")
    text = new_skill(key, description, visible(name), ["Write the first step here."])
    tree = {SKILL_FILE: File(encode(text))}
    if departures := spec_warnings(read_header(tree, key), text, key):
        raise SkillmanError(f"That is not a valid skill: {departures[0].message}.", "Change it.")
    with changing(place, options, f"new {key}", create=True) as change:
        folder = layout.local_folder(key)
        if change.survey().get(key) or change.draft.kind(folder):
            hint = f"Choose another name, or see `skillman show {key}`."
            raise SkillmanError(f"The library already has a skill named '{key}'.", hint)
        change.draft.write(folder, tree)
        change.did(key, "created", f"edit {folder}/{SKILL_FILE}")
    return change.report
