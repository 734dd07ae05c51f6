"""`merge-upstream --onto`: making a skill follow another original, or its first."""

import posixpath
from contextlib import suppress

from skillman._commands.frame import changing
from skillman._errors import SkillmanError, unknown
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.forks import accept_state
from skillman._library.pristine import pristine_original
from skillman._library.report import Options, Report
from skillman._library.view import LibraryView, Original
from skillman._merge.trees import Strategy
from skillman._skill.header import with_name
from skillman._skill.names import key_of
from skillman._skill.tree import Tree
from skillman._sources.versions import History
from skillman._upstream.merging import ForkMerger
from skillman._upstream.strays import State
from skillman._upstream.tracing import read_versions, trace
from skillman._upstream.waiting import read_waiting


def attach(
    place: Place,
    options: Options,
    name: str,
    onto: str,
    strategy: Strategy | None = None,
    *,
    accept_loss: bool = False,
) -> Report:
    """Make a fork or a skill of one's own follow the original `onto`, and merge with that.

    The skill takes the original's name, and serves in its place.
    """
    with changing(place, options, "attach {skills} to a new original") as change:
        verdicts = change.evaluate()
        skill, original = verdicts.find(name), _original(change.library, onto)
        if not skill.local or layout.is_part(skill.key):
            hint = "--onto is for a fork, or a skill of your own."
            raise SkillmanError(f"'{skill.key}' is an upstream skill.", hint)
        if skill.failures:
            message = f"'{skill.key}' is out of service: {skill.failures[0].message}."
            raise SkillmanError(message, "Mend, restore or accept it first.")
        if original.key != skill.key and (taken := verdicts.find(original.key).local):
            hint = f"Remove or rename {taken} first."
            raise SkillmanError(f"The library has its own '{original.key}'.", hint)
        if read_waiting(change.draft, skill.key):
            hint = f"Finish it, or run `skillman merge-upstream --abort {skill.key}`."
            raise SkillmanError(f"A merge of '{skill.key}' is waiting.", hint)
        if skill.kind == "fork":
            ForkMerger(change, skill, strategy, accept_loss=accept_loss).merge_with(original)
        else:
            _make_fork(change, skill, original)
            fork = change.evaluate().find(original.key)
            ForkMerger(change, fork, strategy, accept_loss=accept_loss).merge()
    return change.report


def _original(library: LibraryView, address: str) -> Original:
    """Return the upstream skill that NAME or SOURCE/NAME means, or raise an error."""
    source, _, name = address.rpartition("/")
    for candidate in library.originals.get(key_of(name), []):
        if not source or source.lower() == candidate.source:
            return candidate
    known = [
        f"{each.source}/{each.key}" if source else each.key for each in library.every_original()
    ]
    raise unknown("upstream skill", address, known, "`skillman add` or `update` installs it.")


def _make_fork(change: Change, skill: Verdict, original: Original) -> None:
    """Turn a skill of one's own into a fork of an original, keeping its text.

    All that differs from its base counts as its own edit.
    """
    assert skill.local
    key, tree = original.key, skill.tree
    then, base = _ancestor(change, skill, original)
    if skill.kind == "handwritten":
        change.draft.remove(skill.local)
    else:
        forks.remove_guarded(change, skill.key)
    if key != skill.key:
        tree = with_name(tree, original.pin.name)
    change.heirs[skill.key] = key
    forks.create_fork(change, then, base, tree)
    accept_state(change, change.evaluate().find(key))
    forks.set_human(change, key, skill.human)
    detail = f"a fork of {original.source}/{key}, with its text kept"
    if key != skill.key:
        detail += f"; it was {skill.key}"
    change.did(key, "attached", detail)


def _ancestor(change: Change, skill: Verdict, original: Original) -> tuple[Original, Tree]:
    """Return the version of an original to take as a skill's base, with its files.

    That is the older version that the skill was copied from, if it was, and else the installed one.
    """
    path = original.pin.path
    folders = {posixpath.basename(path)}
    with suppress(SkillmanError, KeyError):
        history = History(change.sources, change.library.config.sources[original.source], folders)
        candidates = read_versions(history.versions(folders), history, change.draft.privacy)
        if found := trace(candidates, "", [State(skill.tree)]):
            age = found.version.ages[0]
            installed = history.age_of(original.commit)
            if not original.commit or (age > installed and installed not in found.version.ages):
                pin = original.pin._replace(path=found.version.path)
                return original._replace(pin=pin, commit=history.contents(age).commit), found.base
    return original, pristine_original(change, original)
