"""`improve`: adding to a skill, through the gate."""

from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Outcome, Report, placed
from skillman._operations.skills import authoring
from skillman._operations.skills.edits import Edit
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.rewriting import relocation, rewrites_for
from skillman._rules.gate.hollowing import hollowing_warnings
from skillman._rules.merge.values import FileMerge
from skillman._rules.skill.relocation import plan_rewrites
from skillman._rules.skill.rewrite import apply_rewrites, without_rewrites
from skillman._rules.tree import changed_paths
from skillman._storage.git.patches import patch
from skillman._storage.layout import Place


def improve(place: Place, options: Options, name: str, edit: Edit) -> Report:
    """Edit a skill, forking it first if need be. If the gate refuses, nothing is written."""
    with changing(place, options, "improve {skills}", in_sandbox_too=True) as change:
        try:
            _improve(change, name, edit)
        except authoring.GateError as error:
            change.refuse(error.message, error.hint)
    return change.report


def _improve(change: Change, name: str, edit: Edit) -> None:
    skill = change.survey().find(name)
    if skill.kind == "upstream" and skill.original:
        # The edit is made against what serves, whose paths may not be the fork's.
        original = skill.original
        before = change.draft.read_folder(original.serving) or {}
        tree = after = edit(skill.key, before)
        if original.serving != original.folder:
            pristine = pristine_original(change, original)
            rewrites = plan_rewrites(pristine, relocation(change.library, original, fork=False))
            tree = without_rewrites(after, pristine, rewrites)
        tree = apply_rewrites(tree, rewrites_for(change.library, original, tree))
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
