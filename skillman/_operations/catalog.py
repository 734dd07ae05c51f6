"""The skills that a source offers, each under one key."""

from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._rules.limits import Allowance
from skillman._rules.names import key_of
from skillman._rules.notice import Notice
from skillman._rules.skill import SKILL_FILE, Header, UnloadableError, read_header, skill_file
from skillman._rules.tree import FOLDER, File
from skillman._storage.contents import Contents
from skillman._storage.discovery import Found, discover
from skillman._storage.lock import Pin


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
