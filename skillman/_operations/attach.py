"""`merge-upstream --onto`: making a skill follow another original, or its first."""

from contextlib import suppress

from skillman._errors import SkillmanError, unknown
from skillman._operations.accept import accept_state
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills import guarding
from skillman._operations.skills.merging import ForkMerger
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.waiting import read_waiting
from skillman._operations.sources.tracing import RELATED, closest_age
from skillman._rules.merge import saving
from skillman._rules.merge.renames import content_of
from skillman._rules.merge.trees import Strategy
from skillman._rules.skill.header import skill_file
from skillman._rules.skill.names import key_of
from skillman._rules.text.frontmatter import split, with_fields
from skillman._rules.tree import Tree, saved_like
from skillman._storage.layout import Place
from skillman._storage.serving import Standing
from skillman._storage.sources.contents import FolderContents
from skillman._storage.sources.versions import History
from skillman._storage.view import LibraryView, Original


def attach(
    place: Place,
    options: Options,
    name: str,
    onto: str,
    strategy: Strategy | None = None,
    *,
    accept_loss: bool = False,
) -> Report:
    """The skill takes the original's name, and serves in its place."""
    with changing(place, options, "attach {skills} to a new original") as change:
        survey = change.survey()
        skill, original = survey.find(name), _original(change.library, onto)
        if not skill.local:
            hint = "--onto is for a fork, or a skill of your own."
            raise SkillmanError(f"'{skill.key}' is an upstream skill.", hint)
        if skill.failures:
            message = f"'{skill.key}' is out of service: {skill.failures[0].message}."
            raise SkillmanError(message, "Mend, restore or accept it first.")
        if original.key != skill.key and (taken := survey.find(original.key).local):
            hint = f"Remove or rename {taken} first."
            raise SkillmanError(f"The library has its own '{original.key}'.", hint)
        if read_waiting(change.draft, skill.key):
            hint = f"Finish it, or run `skillman merge-upstream --abort {skill.key}`."
            raise SkillmanError(f"A merge of '{skill.key}' is waiting.", hint)
        if skill.kind == "fork":
            ForkMerger(change, skill, strategy, accept_loss=accept_loss).merge_with(original)
        else:
            _make_fork(change, skill, original)
            fork = change.survey().find(original.key)
            ForkMerger(change, fork, strategy, accept_loss=accept_loss).merge()
    return change.report


def _original(library: LibraryView, address: str) -> Original:
    source, _, name = address.rpartition("/")
    candidates = library.originals.get(key_of(name), [])
    if found := next((it for it in candidates if source.lower() in ("", it.source)), None):
        return found
    everything = [it for originals in library.originals.values() for it in originals]
    known = [f"{it.source}/{it.key}" if source else it.key for it in everything]
    raise unknown("upstream skill", address, known, "`skillman add` or `update` installs it.")


def _make_fork(change: Change, skill: Standing, original: Original) -> None:
    """Its text stays as it is, and all that differs from its base counts as its own edit."""
    assert skill.local
    key, tree = original.key, skill.tree
    then, base = _ancestor(change, skill, original)
    if skill.kind == "handwritten":
        change.draft.remove(skill.local)
    else:
        guarding.remove_guarded(change, skill.key)
    if key != skill.key:
        tree = _named(tree, original.pin.name)
    change.heirs[skill.key] = key
    guarding.create_fork(change, then, base, tree)
    accept_state(change, change.survey().find(key))
    guarding.set_human(change, key, skill.human)
    formerly = f"; it was {skill.key}" * (key != skill.key)
    change.did(key, "attached", f"a fork of {original.source}/{key}, with its text kept{formerly}")


def _ancestor(change: Change, skill: Standing, original: Original) -> tuple[Original, Tree]:
    """The older version that the skill was copied from, if it was. Else the installed one."""
    path, own = original.pin.path, content_of(file.data for file in skill.tree.values())
    with suppress(SkillmanError, KeyError):
        history = History(change.sources, change.library.config.sources[original.source], {})
        copy = FolderContents(change.place.absolute(skill.local or ""), frozenset())
        age = closest_age(history, {path}, copy, original.commit)
        contents = history.contents(age)
        base = contents.read_skill(path, change.draft.privacy).tree
        lines = content_of(file.data for file in base.values())
        is_copy = sum(lines[it] for it in lines.keys() & own.keys()) >= RELATED * sum(own.values())
        if is_copy and (not original.commit or age > history.age_of(original.commit)):
            return original._replace(commit=contents.commit), base
    return original, pristine_original(change, original)


def _named(tree: Tree, name: str) -> Tree:
    path = skill_file(tree)
    assert path
    document = split(saving.read(tree[path].data).text)
    if not document.head:
        return tree
    renamed = document._replace(frontmatter=with_fields(document.frontmatter, {"name": name}))
    data = saved_like(tree[path].data, renamed.head + renamed.body)
    return {**tree, path: tree[path]._replace(data=data)}
