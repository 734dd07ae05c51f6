"""`search`: finding skills, in a library, among what its sources also offer, or in any source."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skillman._commands.add import locate
from skillman._credentials import without_credentials
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._git.command import Progress
from skillman._library.config import Source, add_command
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.view import LibraryView, settled_library
from skillman._skill.header import skill_file
from skillman._skill.notice import Notice
from skillman._skill.text.ranking import Query
from skillman._skill.tree import decode
from skillman._sources.addresses import is_same_source, parse_address
from skillman._sources.catalog import read_catalog
from skillman._sources.contents import Contents
from skillman._sources.opening import Sources


@dataclass(frozen=True)
class Match:
    """`state` is as in `list`, `disabled`, or `available`, for which `install` is the command."""

    name: str
    state: str
    source: str | None
    description: str
    install: str | None = None
    score: float = 0


@dataclass(frozen=True)
class Matches:
    """Best first. With no words, every skill, by name."""

    skills: list[Match]
    notices: list[Notice]


_Candidate = tuple[Match, str]


def search(
    place: Place,
    text: str = "",
    *,
    within: str | None = None,
    start: str = ".",
    progress: Progress | None = None,
) -> Matches:
    """Return the skills that match some words, best first, from the library and its sources.

    With `within`, only that source is searched, at its newest. `start` is where a relative path is
    meant from.
    """
    library, sources, query = settled_library(place), Sources(place, progress), Query(text)
    notices: list[Notice] = []
    if within is None:
        candidates = _of_library(library, sources, notices)
    else:
        candidates = _of_source(library, sources, within, start)
    matches, counts = [], []
    for match, body in candidates:
        matches.append(match)
        counts.append(
            [query.count(field if text else "") for field in (match.name, match.description, body)]
        )
    if text.strip():
        scored = zip(matches, query.scores(counts), strict=True)
        matches = [replace(match, score=round(score, 4)) for match, score in scored if score]
    return Matches(sorted(matches, key=lambda match: (-match.score, match.name)), notices)


def _of_library(
    library: LibraryView, sources: Sources, notices: list[Notice]
) -> Iterator[_Candidate]:
    """Yield the library's skills, then those that its sources also offer, each with its text.

    A source that cannot be read adds a warning to `notices`.
    """
    for skill in Verdicts(library):
        folder = skill.serving or skill.local or ""
        file = folder and skill_file(library.files.entries(folder))
        body = library.files.read_file(f"{folder}/{file}") if file else None
        origin = skill.original.source if skill.original else None
        yield (
            Match(skill.key, _state(skill), origin, skill.description),
            decode(body or b""),
        )
    for name, source in library.config.sources.items():
        if (pinned := library.lock.get(name)) and pinned.others:
            try:
                # The pinned version is in the cache, so this seldom needs the network.
                contents = sources.at(source, pinned.commit) or sources.latest(source)
                offers = _offers(library, contents, name, source, add_command(source, name))
                yield from (offer for offer in offers if offer[0].install)
            except SkillmanError as error:
                message = f"only the installed skills of {name} were searched: {error.message}"
                notices.append(Notice("warning", "source-failed", message, hint=error.hint))


def _of_source(
    library: LibraryView, sources: Sources, typed: str, start: str
) -> Iterator[_Candidate]:
    """Return the skills of one source, given by its name in the library or by its address."""
    known, place = library.config.sources, library.place
    if (name := typed.lower()) in known:
        source = known[name]
        return _offers(library, sources.latest(source), name, source, add_command(source, name))
    address = locate(sources, parse_address(typed, place, start), None)
    source = address.source
    ours = next(
        (
            name
            for name, other_source in known.items()
            if is_same_source(other_source, source, place)
        ),
        None,
    )
    if ours and not source.ref:
        source = known[ours]
    command = f"skillman add {shlex.quote(without_credentials(typed))}"
    offers = _offers(library, sources.latest(source), ours, source, command)
    return (offer for offer in offers if not address.skills or offer[0].name in address.skills)


def _offers(
    library: LibraryView, contents: Contents, name: str | None, source: Source, add: str
) -> Iterator[_Candidate]:
    """Yield each skill of a source with its text, and with its state or how to install it.

    `name` is the library's for this source, if it has it, and `add` the command that adds it.
    """
    installed = library.lock[name].skills if name and name in library.lock else {}
    verdicts = Verdicts(library)
    catalog = read_catalog(
        contents, name or "skill", source.path, {}, source, library.config.agents
    )
    for key, offer in catalog.offers.items():
        folder = offer.found.path
        file = contents.resolve(f"{folder}/{skill_file(contents.children(folder))}")
        match = Match(key, "available", name, offer.header.description if offer.header else "")
        if key in installed:
            match = replace(match, state=_state(verdicts.find(key)))
        else:
            match = replace(match, install=f"{add} --skill {key}")
        yield match, decode(contents.read(*file)) if file else ""


def _state(skill: Verdict) -> str:
    return "disabled" if skill.is_disabled else skill.state
