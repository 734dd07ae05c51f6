"""`new`: starting a hand-written skill."""

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.report import Options, Report
from skillman._skill.header import SKILL_FILE, read_header
from skillman._skill.names import key_of
from skillman._skill.notes import new_skill, visible
from skillman._skill.spec import spec_warnings
from skillman._skill.tree import File, encode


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
        if change.evaluate().get(key) or change.draft.kind(folder):
            hint = f"Choose another name, or see `skillman show {key}`."
            raise SkillmanError(f"The library already has a skill named '{key}'.", hint)
        change.draft.write(folder, tree)
        change.did(key, "created", f"edit {folder}/{SKILL_FILE}")
    return change.report
