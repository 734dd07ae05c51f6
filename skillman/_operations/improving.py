"""`new` and `improve`: starting a skill, and adding to one through the gate."""

from skillman._errors import SkillmanError
from skillman._operations import authoring
from skillman._operations.change import Change, Options
from skillman._operations.edits import Edit
from skillman._operations.guarding import rewrites_for
from skillman._operations.report import Outcome, Report, placed
from skillman._operations.transacting import changing
from skillman._rules.hollowing import hollowing_warnings
from skillman._rules.names import key_of
from skillman._rules.notes import new_skill, visible
from skillman._rules.patches import changed_paths, patch
from skillman._rules.rewrite import apply_rewrites
from skillman._rules.skill import SKILL_FILE, read_header
from skillman._rules.spec import spec_warnings
from skillman._rules.tree import File, encode
from skillman._rules.treemerge import FileMerge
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


def improve(place: Place, options: Options, name: str, edit: Edit) -> Report:
    """Edit a skill, forking it first if need be. If the gate refuses, nothing is written."""
    with changing(place, options, "improve {skills}") as change:
        try:
            _improve(change, name, edit)
        except authoring.GateError as error:
            change.refuse(error.message, error.hint)
    return change.report


def _improve(change: Change, name: str, edit: Edit) -> None:
    skill = change.survey().find(name)
    if skill.kind == "upstream" and skill.original:
        # The edit was made against what serves, which has not been rewritten yet.
        before = change.draft.read_folder(skill.original.folder) or {}
        after = edit(skill.key, before)
        tree = apply_rewrites(after, rewrites_for(change.library, skill.original, after))
    else:
        before = authoring.editable(change, name).tree
        tree = after = edit(skill.key, before)
    if before == after:
        change.did(skill.key, "unchanged", "it has that already")
        return
    skill = authoring.editable(change, name)
    authoring.revise(change, skill, tree)
    files = tuple(
        FileMerge(
            path, "added" if path not in before else "updated" if path in after else "deleted"
        )
        for path in changed_paths(before, after)
    )
    change.report.skills.append(Outcome(skill.key, "improved", "", files))
    warnings = hollowing_warnings(before, after)
    change.report.notices += [placed(notice, skill.key, skill.local or "") for notice in warnings]
    if change.report.dry_run:
        change.report.diff = patch(before, after)
