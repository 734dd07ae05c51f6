"""`diff`: a fork's own edits, or what upstream has waiting for it."""

from dataclasses import dataclass, field

from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._git.patches import patch
from skillman._library.evaluate import Verdict, Verdicts, provenance_of_fork
from skillman._library.render import unedited_copy
from skillman._library.view import LibraryView, settled_library
from skillman._skill.notice import Notice
from skillman._skill.rewrite import without_rewrites
from skillman._skill.tree import Tree, changed_paths, with_executables


@dataclass(frozen=True)
class Diff:
    name: str
    files: list[str]
    diff: str
    notices: list[Notice] = field(default_factory=list)


def own_edits(place: Place, name: str, edit: str | None = None) -> Diff:
    """Return how a skill differs from its unedited copy, or with `edit` in that edit alone."""
    library = settled_library(place, asks_git=False)
    skill = Verdicts(library).find(name)
    if skill.kind == "handwritten":
        message = f"'{skill.key}' is hand-written, so it has no original to differ from."
        raise SkillmanError(message, f"See `git log -p -- {skill.local}`.")
    if skill.kind == "upstream":
        return _diff(skill, *_in_place_edit(library, skill))
    if skill.provenance:
        library.read_base(skill.key, skill.provenance)
    own = _with_one_edit(skill, edit) if edit else _own_files(library, skill)
    return _diff(skill, unedited_copy(library, skill.key, skill.provenance), own)


def waiting_upstream(place: Place, name: str) -> Diff:
    """Return what the last `update` brought and the fork has not merged."""
    library = settled_library(place, asks_git=False)
    fork = Verdicts(library).find(name)
    base = _base_of_fork(library, fork)
    if not fork.drifted or not fork.original:
        hint = "`skillman update` fetches what is new."
        return Diff(fork.key, [], "", [Notice("note", "no-drift", "nothing is waiting", hint=hint)])
    upstream = library.files.read_folder(fork.original.folder) or {}
    return _diff(fork, base, with_executables(upstream, fork.original.pin.executable))


def patch_for_upstream(place: Place, name: str, edit: str | None = None) -> Diff:
    """Return a fork's edits, or the one with the id `edit`, as a patch for its source."""
    library = settled_library(place, asks_git=False)
    fork = Verdicts(library).find(name)
    base = _base_of_fork(library, fork)
    assert fork.provenance and fork.provenance.origin
    own = _own_files(library, fork)
    if edit:
        own = _with_one_edit(fork, edit)
    edited = without_rewrites(own, base, fork.provenance.rewrites)
    text = patch(base, edited, fork.provenance.origin.path, binary=True)
    message = "upstream has moved on from this patch's base"
    hint = f"Run `skillman merge-upstream {fork.key}` first."
    drift = [Notice("warning", "drift", message, fork.key, hint=hint)] if fork.drifted else []
    return Diff(fork.key, changed_paths(base, edited), text, drift)


def _with_one_edit(fork: Verdict, id: str) -> Tree:
    """Return a fork as it would be with only one of its edits."""
    from skillman._library.reasons import edit_named
    from skillman._merge.edits import with_edits

    unedited = unedited_copy(fork.library, fork.key, fork.provenance)
    return with_edits(unedited, fork.tree, [edit_named(fork, id)])


def _base_of_fork(library: LibraryView, fork: Verdict) -> Tree:
    """Return a fork's base, or raise an error if the skill has none."""
    hint = "`skillman update --dry-run` shows what is new upstream."
    return library.read_base(fork.key, provenance_of_fork(fork, hint))


def _own_files(library: LibraryView, skill: Verdict) -> Tree:
    if skill.provenance is None or library.place.git_dir:
        return skill.tree
    return with_executables(skill.tree, skill.provenance.base.executable)


def _in_place_edit(library: LibraryView, skill: Verdict) -> tuple[Tree, Tree]:
    """Return an upstream copy as it was installed, and as it is now."""
    from skillman._git.repository import Repository

    assert skill.original
    now = library.files.read_folder(skill.original.folder) or {}
    if library.is_pristine(now, skill.original.pin):
        return now, now
    tree = skill.original.pin.tree
    pristine = Repository(library.place).objects.find_tree(tree) if tree else None
    if pristine is None:
        message = f"{skill.original.folder} was edited, and this clone lacks its pristine bytes."
        raise SkillmanError(message, "Run `skillman sync`, which fetches them.")
    return pristine, now


def _diff(skill: Verdict, old: Tree, new: Tree) -> Diff:
    paths = changed_paths(old, new)
    return Diff(skill.key, paths, patch(old, new))
