"""Writing a guarded skill: its folder, its base and its records, always together."""

from contextlib import suppress

from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._git.objects import Node, fixed_commit_id
from skillman._library.change import Change
from skillman._library.config import set_member
from skillman._library.evaluate import Verdict, outline
from skillman._library.pristine import origin_of, pristine_original
from skillman._library.provenance import Base, Baseline, Copy, Origin, Provenance, is_alike
from skillman._library.render import fork_rewrites, render_fork, unedited_copy
from skillman._library.view import Original
from skillman._skill.gate import losses, measure, unquoted_markers
from skillman._skill.hollowing import waivers
from skillman._skill.rewrite import Rewrites, apply_rewrites
from skillman._skill.tree import FOLDER, Tree, executables, fingerprints

_BASE_MESSAGE = "skillman base"


def fork_original(change: Change, skill: Verdict) -> None:
    """Fork an upstream skill as it is, and report that."""
    original = skill.original
    assert original
    if change.draft.kind(layout.provenance_file(skill.key)):
        hint = f"`skillman rename {original.source}/{skill.key} NEW` frees it."
        raise SkillmanError(f"The fork of another '{skill.key}' has this name.", hint)
    if damaged := {original.folder, original.serving} & change.damaged:
        message = f"{min(damaged)} has an edit that a fork made now would leave behind."
        raise SkillmanError(message, "Mend what `skillman sync` names first.")
    create_fork(change, original, pristine_original(change, original))
    change.did(skill.key, "forked", layout.local_folder(skill.key))


def create_fork(
    change: Change, original: Original, pristine: Tree, edited: Tree | None = None
) -> None:
    """Write a fork. An edited copy gets the pristine one as its baseline, so the gate judges it."""
    library, key = change.library, original.key
    rewrites = fork_rewrites(library, original, pristine)
    provenance = new_provenance(change, key, pristine, origin_of(original), rewrites)
    if edited is None:
        copy = apply_rewrites(pristine, rewrites)
    else:
        copy = render_fork(library, original, edited)
    write_guarded(change, key, copy, provenance)


def new_provenance(
    change: Change,
    key: str,
    base: Tree,
    origin: Origin | None = None,
    rewrites: Rewrites | None = None,
) -> Provenance:
    """Store a base, and return the record of an unedited copy of it."""
    copy = apply_rewrites(base, rewrites or {})
    found = outline(key, copy)
    tree = change.draft.store(layout.base_folder(key), base).id
    return Provenance(
        name=found.name,
        description=found.description,
        origin=origin,
        base=Base(
            commit=fixed_commit_id(tree, _BASE_MESSAGE),
            tree=tree,
            files=fingerprints(base),
            executable=executables(base),
        ),
        copy=Copy(files=fingerprints(copy), outline=measure(copy, found)),
        rewrites=dict(rewrites or {}),
    )


def rebaselined(key: str, provenance: Provenance, tree: Tree) -> Provenance:
    """Return the record with `tree` as the state that the gate guards."""
    found = outline(key, tree)
    return provenance.with_baseline(description=found.description, outline=measure(tree, found))


def write_guarded(change: Change, key: str, tree: Tree, provenance: Provenance) -> None:
    """Write a skill with its records, and the base that `new_provenance` has stored."""
    change.draft.write(layout.local_folder(key), tree)
    change.draft.set(layout.base_folder(key), Node(FOLDER, provenance.base.tree))
    set_base_ref(change, key, provenance.base.tree)
    _write_records(change, key, provenance)


def write_revision(change: Change, key: str, tree: Tree, provenance: Provenance) -> None:
    """Write a skill with its records, on the base that it has."""
    change.draft.write(layout.local_folder(key), tree)
    change.draft.keep(layout.base_folder(key))
    _write_records(change, key, provenance)


def _write_records(change: Change, key: str, provenance: Provenance) -> None:
    """Write the provenance, and the baseline unless what is there is nearly the same."""
    draft, path = change.draft, layout.baseline_file(key)
    without_baseline = provenance._replace(baselines=[])
    draft.write_file(layout.provenance_file(key), records.dump(without_baseline))
    stored = draft.read_file(path)
    present = without_baseline.baseline if stored is None else _only_baseline(stored)
    if present is None or not is_alike(present, provenance.baseline):
        draft.write_file(path, records.dump(provenance.baseline, one_line=True))
        merge_by_union(change, layout.BASELINE_SUFFIX)
    elif stored is not None:
        draft.keep(path)


def merge_by_union(change: Change, suffix: str) -> None:
    """Have git keep both branches' lines in one kind of record. An older library lacks the rule."""
    rule = f"local/*{suffix} merge=union".encode()
    attributes = change.draft.read_file(layout.ATTRIBUTES) or b""
    if rule not in attributes:
        change.draft.write_file(layout.ATTRIBUTES, attributes.rstrip() + b"\n" + rule + b"\n")


def _only_baseline(data: bytes) -> Baseline | None:
    """Read a baseline file. Return None if it has several lines, or is damaged."""
    with suppress(records.CorruptError):
        return records.load(Baseline, data, path="", hint="")
    return None


def remove_guarded(change: Change, key: str) -> None:
    """Remove a skill's folder, base and records."""
    for path in layout.own_paths(key):
        if change.draft.kind(path) or not path.endswith(layout.OPTIONAL_RECORDS):
            change.draft.remove(path)
    set_base_ref(change, key, None)
    set_human(change, key, human=False)


def set_base_ref(change: Change, key: str, tree: str | None) -> None:
    """Point a skill's base ref at a commit of this tree. A skill that git ignores has no ref."""
    commit = None
    if tree and not change.draft.is_of_ignored_skill(layout.base_folder(key)):
        commit = change.draft.objects.put_fixed_commit(tree, _BASE_MESSAGE)
    change.draft.set_ref(change.place.base_ref(key), commit)


def set_human(change: Change, key: str, human: bool) -> None:
    """Say in the config whether a fork is a person's."""
    if (key in change.library.config.human) != human:
        with change.editing_config() as document:
            set_member(document, "human", key, human)


def require_servable(key: str, tree: Tree) -> None:
    """Raise an error for what no acceptance can excuse: not loading, or having another name."""
    found = outline(key, tree)
    mend = f"Mend it, or run `skillman restore {key}`."
    if found.problem:
        raise SkillmanError(f"'{key}' does not load: {found.problem}.", mend)
    if layout.unit_key(found.name) != key:
        raise SkillmanError(f"'{key}' now has the name '{found.name}'.", mend)


def accept_state(change: Change, skill: Verdict, *, detach: bool = False) -> None:
    """Make a skill's present state its baseline. With `detach`, it follows no original any more."""
    key, tree = skill.key, skill.tree
    require_servable(key, tree)
    provenance = skill.provenance or _rebuilt_provenance(change, skill)
    if detach or provenance.origin is None:
        # With no upstream, the accepted state is the best one to fall back on.
        write_guarded(change, key, tree, new_provenance(change, key, tree))
        return
    lost = losses(provenance.copy.outline, tree, outline(key, tree))
    accepted = rebaselined(key, provenance, tree).with_baseline(accepted=lost)
    if skill.provenance:
        waived = waivers(unedited_copy(change.library, key, provenance), tree)
        write_revision(change, key, tree, accepted.with_baseline(waived=waived))
    else:
        write_guarded(change, key, tree, accepted)


def _rebuilt_provenance(change: Change, skill: Verdict) -> Provenance:
    """Make a provenance record from `.base/` and the lock, after a git merge has wrecked it."""
    key, folder = skill.key, layout.base_folder(skill.key)
    base = change.draft.read_folder(folder) or {}
    originals = change.library.originals.get(key, [])
    exact = next((found for found in originals if found.pin.files == fingerprints(base)), None)
    original = exact or skill.original
    if original is None:
        return new_provenance(change, key, skill.tree)
    if exact or not base:
        base = pristine_original(change, original)
    elif unquoted_markers(base):
        raise SkillmanError(
            f"{folder} has git's conflict markers too.",
            f"Take one side of it first: `git checkout --ours {folder}`.",
        )
    else:
        original = original._replace(commit=None)
    rewrites = fork_rewrites(change.library, original, base)
    return new_provenance(change, key, base, origin_of(original), rewrites)
