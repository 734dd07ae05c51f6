"""`list`, `show` and `which`: what a library holds."""

from dataclasses import dataclass

from skillman._commands.sync import sync
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.evaluate import Kind, State, Verdict, Verdicts
from skillman._library.notices import failure_notices
from skillman._library.report import Options
from skillman._library.view import LibraryView, settled_library
from skillman._skill.notice import Notice
from skillman._skill.tree import fingerprints


@dataclass(frozen=True)
class Listed:
    """One skill. `key` names its folders and links. `path` is the folder that serves, if any."""

    name: str
    key: str
    state: State
    drifted: bool
    kind: Kind
    human: bool
    source: str | None
    description: str
    path: str | None
    notices: list[Notice]
    disabled: bool
    held: bool


@dataclass(frozen=True)
class Described(Listed):
    """One skill in full.

    `commit` is the source's as pinned, and `merged_commit` the one that a fork last merged. `files`
    has each file's state against the base: `same`, `edited`, `added` or `deleted`.
    """

    url: str | None
    source_path: str | None
    commit: str | None
    merged_commit: str | None
    base_commit: str | None
    local: str | None
    files: dict[str, str]
    accepted_losses: list[str]


def list_skills(place: Place) -> list[Listed]:
    """Return every skill, and each part that is forked."""
    verdicts = Verdicts(settled_library(place)).with_parts()
    return [_listed(skill) for skill in verdicts if skill.local or not layout.is_part(skill.key)]


def load_skills(place: Place) -> list[Listed]:
    """Return every skill, judged now. It writes only where a `sync` has to come first."""
    library = settled_library(place)
    skills = list(Verdicts(library))
    if any(map(_needs_stand_in, skills)) or _is_edited_in_place(library):
        sync(place, Options())
        skills = list(Verdicts(settled_library(place)))
    return list(map(_listed, skills))


def which(place: Place, name: str) -> Listed:
    """Return one skill, after making sure that the copy which serves is there."""
    skill = Verdicts(settled_library(place, asks_git=False)).find(name)
    if _needs_stand_in(skill):
        sync(place, Options())
    if skill.serving is None and not skill.failures:
        message = f"The upstream copy of '{skill.key}' is missing."
        raise SkillmanError(message, "`skillman sync` puts it back.")
    return _listed(skill)


def describe(place: Place, name: str) -> Described:
    """Return one skill with its provenance and its files."""
    library = settled_library(place, asks_git=False)
    skill = Verdicts(library).find(name)
    original, record = skill.original, skill.provenance
    origin = record.origin if record else None
    source = library.config.sources.get(skill.source or "")
    source_path = origin.path if origin else None
    lost = record.baseline.accepted if record else None
    return Described(
        **vars(_listed(skill)),
        url=source.url if source else None,
        source_path=original.pin.path if original else source_path,
        commit=original.commit if original else None,
        merged_commit=origin.commit if origin else None,
        base_commit=record.base.commit if record else None,
        local=skill.local,
        files=_file_states(skill),
        accepted_losses=lost.files + lost.headings if lost else [],
    )


def _listed(skill: Verdict) -> Listed:
    """Return a verdict as the plain values that `list` prints."""
    return Listed(
        name=skill.name,
        key=skill.key,
        state=skill.state,
        drifted=skill.drifted,
        kind=skill.kind,
        human=skill.human,
        source=skill.source,
        description=skill.description,
        path=skill.library.place.absolute(skill.serving) if skill.serving else None,
        notices=failure_notices(skill),
        disabled=skill.is_disabled,
        held=skill.is_held,
    )


def _file_states(skill: Verdict) -> dict[str, str]:
    """Return each file's state against the skill's base, or against the lock."""
    from skillman._library.render import unedited_copy

    then = now = fingerprints(skill.tree)
    if skill.kind == "upstream" and skill.original:
        then = skill.original.pin.files
        now = fingerprints(skill.library.files.read_folder(skill.original.folder) or {})
    elif skill.kind != "handwritten":
        then = fingerprints(unedited_copy(skill.library, skill.key, skill.provenance))

    def state(path: str) -> str:
        if path in then and path in now:
            return "same" if then[path] == now[path] else "edited"
        return "added" if path in now else "deleted"

    return {path: state(path) for path in sorted({*then, *now})}


def _needs_stand_in(skill: Verdict) -> bool:
    """Return whether a copy of its base serves for a skill. Only `sync` makes that copy."""
    return skill.serving == layout.stand_in_folder(skill.key)


def _is_edited_in_place(library: LibraryView) -> bool:
    """Return whether an upstream copy has an edit. The gate sees it only once it is in a fork."""
    originals = library.every_original()
    return not all(library.is_untouched(each.serving, each.served_pin) for each in originals)
