"""The skills that a source offers, each under one key."""

from typing import NamedTuple

from skillman._errors import NotFoundError, SkillmanError
from skillman._operations.change.change import Change
from skillman._rules.limits import Allowance
from skillman._rules.notice import Notice
from skillman._rules.skill.header import (
    SKILL_FILE,
    Header,
    UnloadableError,
    read_header,
    skill_file,
)
from skillman._rules.skill.names import key_of
from skillman._rules.tree import FOLDER, File
from skillman._storage.config import Source
from skillman._storage.pins import Pin
from skillman._storage.sources.contents import Contents
from skillman._storage.sources.discovery import Found, discover


class Offer(NamedTuple):
    """`header` is None for a skill that is unchanged since it was pinned, and so was not read."""

    found: Found
    name: str
    header: Header | None


class Catalog(NamedTuple):
    """`refused` has the reason for each folder whose skill does not load."""

    contents: Contents
    offers: dict[str, Offer]
    refused: dict[str, str]
    notices: list[Notice]


def read_catalog(contents: Contents, source: str, start: str, pins: dict[str, Pin]) -> Catalog:
    found_skills, notices = discover(contents, start)
    catalog = Catalog(contents, {}, {}, notices)
    pinned = {pin.path: pin for pin in pins.values()}
    rivals: dict[str, list[Offer]] = {}
    for found in found_skills:
        pin = pinned.get(found.path)
        try:
            if pin and pin.tree == found.tree:
                offer = Offer(found, pin.name, None)
            else:
                header = _header(contents, found.path, source)
                offer = Offer(found, header.name, header)
            rivals.setdefault(key_of(offer.name), []).append(offer)
        except SkillmanError as error:
            catalog.refused[found.path] = error.message
    for key, offers in sorted(rivals.items()):
        # The copy in use stays in use; else the spelling that the specification asks for wins.
        offers.sort(key=lambda offer: (offer.found.path not in pinned, offer.name != key))
        catalog.offers[key], *losers = offers
        notices += [_duplicate(key, offers[0], loser) for loser in losers]
    return catalog


def _header(contents: Contents, folder: str, source: str) -> Header:
    file = skill_file(contents.children(folder)) or SKILL_FILE
    real = contents.resolve(f"{folder}/{file}")
    if real is None or real[1].mode == FOLDER:
        raise UnloadableError(f"{file} is a link that leaves the source, dangles or loops")
    Allowance().take(file, contents.size(*real))
    return read_header({file: File(contents.read(*real))}, folder.rpartition("/")[2] or source)


def _duplicate(key: str, winner: Offer, loser: Offer) -> Notice:
    if winner.name == loser.name:
        message = f"the source has it twice: {winner.found.path} wins over {loser.found.path}"
    else:
        message = (
            f"'{loser.name}' ({loser.found.path}) is refused: its name differs from "
            f"'{winner.name}' ({winner.found.path}) only in case or punctuation"
        )
    return Notice("warning", "duplicate", message, key)


def catalog_of(change: Change, name: str, source: Source, commit: str | None) -> Catalog:
    contents = (commit and change.sources.at(source, commit)) or change.sources.latest(source)
    pins = change.library.lock[name].skills if name in change.library.lock else {}
    catalog = read_catalog(contents, name, source.path, pins)
    # A commit with no skills is upstream's decision. An empty folder is more likely a mishap.
    if not catalog.offers and not (pins and (contents.commit or catalog.refused)):
        reasons = [f"{path or name}: {reason}." for path, reason in catalog.refused.items()]
        reasons += [f"{n.message}. {n.hint}".strip() for n in catalog.notices]
        hint = " ".join(reasons[:5]) or "A skill is a folder with a SKILL.md."
        raise NotFoundError(f"There is no skill that loads in {source.url}.", hint)
    return catalog
