"""The skills that a source offers, each under one key."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skillman._errors import NotFoundError, SkillmanError
from skillman._git.privacy import Privacy
from skillman._library.change import Change
from skillman._library.config import Source
from skillman._library.lock import Pin
from skillman._skill.header import (
    SKILL_FILE,
    Header,
    UnloadableError,
    read_header,
    skill_file,
)
from skillman._skill.limits import Allowance
from skillman._skill.names import key_of
from skillman._skill.notice import Notice, a_few
from skillman._skill.tree import FOLDER, File, with_folders
from skillman._sources.builds import are_builds, build_rank
from skillman._sources.contents import Contents, Pruned, Reading
from skillman._sources.discovery import Found, discover
from skillman._sources.plugins import MANIFEST, Plugin, under_installed_names


class Offer(NamedTuple):
    """A skill that a source has.

    `header` is None for one that is unchanged since it was pinned, and so was not read. An
    `optional` one is installed only when it is asked for by name.
    """

    found: Found
    name: str
    header: Header | None
    optional: bool = False


Chooser = Callable[[str, dict[str, str]], Collection[str]]
"""From a source's name and some of its skills, with their descriptions, to those wanted."""


class Catalog(NamedTuple):
    """What one version of a source offers, by key.

    `refused` has the reason for each folder whose skill does not load. `rivals` lost to another of
    their key. `names` is the source's setting as it should now be. `elsewhere` tells of each plugin
    that its marketplace has in another repository.
    """

    contents: Contents
    offers: dict[str, Offer]
    refused: dict[str, str]
    notices: list[Notice]
    rivals: list[Offer]
    plugins: dict[str, Plugin]
    names: dict[str, str]
    elsewhere: dict[str, Notice]

    def every(self) -> list[Offer]:
        """Return the offers and their rivals."""
        return [*self.offers.values(), *self.rivals]

    def described(self, keys: Iterable[str]) -> dict[str, str]:
        """Return the descriptions of some offers, by key."""
        headers = ((key, self.offers[key].header) for key in keys)
        return {key: header.description if header else "" for key, header in headers}

    def read(self, offer: Offer, privacy: Privacy, installed: Collection[str] = ()) -> Reading:
        """Return a skill's files. One at the root lacks the others, unless they are `installed`.

        Its examples are its own. But some agents list a nested skill, so a fixture goes, and so
        does an example that has another skill's name.
        """
        contents = self.contents
        if not offer.found.path:
            others = [
                offer
                for offer in self.offers.values()
                if offer.found.is_fixture or not offer.found.aside
            ]
            inner = {offer.found.path for offer in (*others, *self.rivals)}
            kept = {folder.rstrip("/") for folder in with_folders(installed)}

            def is_another(path: str) -> bool:
                real = self.contents.resolve(path)
                return path not in kept and real is not None and real[0] in inner

            contents = Pruned(contents, is_another)
        tree, oddities = contents.read_skill(offer.found.path, privacy, installed)
        for path in filter(_is_manifest, tree):
            oddities[path] = "is left out, since Claude Code would run the skill as a plugin"
        return Reading(
            {path: file for path, file in tree.items() if not _is_manifest(path)}, oddities
        )


def read_catalog(
    contents: Contents,
    name: str,
    start: str,
    pins: dict[str, Pin],
    source: Source | None = None,
    agents: Sequence[str] = (),
) -> Catalog:
    """Find the skills at or below `start`, and give each its key.

    `source` has the names that were given to its skills, and the plugins that are wanted.
    `agents` is the library's setting, which decides among builds of one skill.
    """
    pinned = {pin.path: pin for pin in pins.values()}
    refused = {} if start else dict(contents.refused())
    contents, skills, plugins, elsewhere, notices = discover(contents, start, pinned)
    plugins = under_installed_names(plugins, source.plugins if source else ())
    catalog = Catalog(contents, {}, refused, notices, [], plugins, {}, elsewhere)
    names = _names_followed(source.names if source else {}, skills, pinned)
    wanted = [
        plugins[plugin_name]
        for plugin_name in (source.plugins if source else ())
        if plugin_name in plugins
    ]
    by_key: dict[str, list[Offer]] = {}
    for found in skills:
        try:
            offer = _offer(
                contents, found, name, None if found.path in names else pinned.get(found.path)
            )
        except SkillmanError as error:
            if not found.aside or found.path in pinned:
                catalog.refused[found.path] = error.message
        else:
            by_key.setdefault(names.get(found.path) or key_of(offer.name), []).append(offer)

    def plugin_of(offer: Offer) -> str | None:
        """Return the wanted plugin that a skill belongs to."""
        return next((plugin.name for plugin in wanted if plugin.holds(offer.found.path)), None)

    def rank(key: str, has_builds: bool, offer: Offer) -> tuple[object, ...]:
        """Order rivals: the chosen one, the one in use, a plugin's, then the best build."""
        path, was = offer.found.path, pins[key].path if key in pins else ""
        apart = -_nearness(was, path)
        chosen = path not in names, path not in pinned, offer.found.aside, apart
        build = build_rank(path, agents) if has_builds else 0
        return *chosen, not plugin_of(offer), build, offer.name != key

    for key, offers in sorted(by_key.items()):
        has_builds = are_builds([offer.found.path for offer in offers if not offer.found.aside])
        winner, *losers = sorted(offers, key=partial(rank, key, has_builds))
        _enter(catalog, key, winner, is_wanted=key in pins or bool(plugin_of(winner)))
        passed_over = []
        for loser in losers:
            # A plugin is served whole, so its skill takes another name.
            if (plugin := plugin_of(loser)) and f"{plugin}-{key}" not in by_key:
                _enter(catalog, f"{plugin}-{key}", loser, is_wanted=True)
                continue
            catalog.rivals.append(loser)
            if not loser.found.aside:
                passed_over.append(loser)
        if not has_builds:
            notices += [_duplicate(key, winner, loser) for loser in passed_over]
        elif passed_over and winner.found.path not in pinned:
            notices.append(_build_taken(key, winner, passed_over))
    return catalog


def _enter(catalog: Catalog, key: str, offer: Offer, *, is_wanted: bool) -> None:
    """Put an offer into the catalog under a key, which becomes its name if that differs."""
    if key_of(offer.name) != key:
        catalog.names[offer.found.path], offer = key, offer._replace(name=key)
    is_internal = offer.header is not None and _is_internal(offer.header)
    catalog.offers[key] = offer._replace(
        optional=(offer.found.aside or is_internal) and not is_wanted
    )


def _offer(contents: Contents, found: Found, source: str, pin: Pin | None) -> Offer:
    """Return the offer of a skill. Its header is read only if it differs from its pin."""
    if pin and pin.tree == found.tree and not any(map(_is_manifest, pin.files)):
        return Offer(found, pin.name, None)
    header = _header(contents, found.path, source)
    return Offer(found, header.name, header)


def _is_manifest(path: str) -> bool:
    """Return whether a path in a skill would make Claude Code load it as a plugin."""
    return path.lower() == MANIFEST


def _is_internal(header: Header) -> bool:
    """Return whether a skill's metadata marks it as internal."""
    metadata = header.fields.get("metadata")
    return isinstance(metadata, dict) and str(metadata.get("internal")).lower() == "true"


def _nearness(one: str, other: str) -> int:
    """Count the folder names that two paths share."""
    return len({*one.split("/")} & {*other.split("/")})


def _names_followed(
    names: Mapping[str, str], skills: list[Found], pinned: Collection[str]
) -> dict[str, str]:
    """Return the given names by path. One whose folder moved goes to the nearest of that name."""
    paths, followed = {skill.path for skill in skills}, {}
    for path, key in names.items():
        ending = f"/{posixpath.basename(path)}"
        heirs = [
            candidate for candidate in sorted(paths - {*pinned}) if f"/{candidate}".endswith(ending)
        ]
        nearest = max(heirs, key=partial(_nearness, path), default=path)
        followed[path if path in paths else nearest] = key
    return followed


def _header(contents: Contents, folder: str, source: str) -> Header:
    """Read the header of the skill in a folder. At the root, `source` stands for the folder."""
    file = skill_file(contents.children(folder)) or SKILL_FILE
    real = contents.resolve(f"{folder}/{file}")
    if real is None or real[1].mode == FOLDER:
        raise UnloadableError(f"{file} is a link that leaves the source, dangles or loops")
    Allowance().take(file, contents.size(*real))
    return read_header({file: File(contents.read(*real))}, folder.rpartition("/")[2] or source)


def _duplicate(key: str, winner: Offer, loser: Offer) -> Notice:
    """Return the warning that two skills of a source have one key."""
    if winner.name == loser.name:
        message = f"the source has it twice: {winner.found.path} wins over {loser.found.path}"
    else:
        message = (
            f"'{loser.name}' ({loser.found.path}) is refused: its name differs from "
            f"'{winner.name}' ({winner.found.path}) only in case or punctuation"
        )
    hint = f"For the other one, add the source with `--skill {loser.found.path}`."
    return Notice("warning", "duplicate", message, key, hint=hint)


def _build_taken(key: str, winner: Offer, others: list[Offer]) -> Notice:
    """Return the note that a skill has a build for each of several agents."""
    paths = [offer.found.path for offer in others]
    message = f"it is built for several agents: {winner.found.path} wins over {a_few(paths, 3)}"
    hint = "For another build, add the source with `--skill PATH`."
    return Notice("note", "build", message, key, hint=hint)


def catalog_of(change: Change, name: str, source: Source, commit: str | None) -> Catalog:
    """Return the catalog of one of a library's sources: at a commit, or else at its newest."""
    library = change.library
    contents = (commit and change.sources.at(source, commit)) or change.sources.latest(source)
    pins = library.lock[name].skills if name in library.lock else {}
    catalog = read_catalog(contents, name, source.path, pins, source, library.config.agents)
    if pins:
        # A commit with no skills is upstream's decision. An empty folder is more likely a mishap.
        may_be_empty = bool(contents.commit or catalog.refused)
    else:
        may_be_empty = bool(catalog.plugins)
    if not (catalog.offers or source.plugins or may_be_empty):
        raise no_skill_error(catalog, name, source)
    return catalog


def no_skill_error(catalog: Catalog, name: str, source: Source) -> NotFoundError:
    """Return the error for a source that has no skill to install, with the likely reasons."""
    reasons = [f"{path or name}: {reason}." for path, reason in catalog.refused.items()]
    if catalog.plugins:
        reasons.append(f"It has plugins, for --plugin: {a_few(sorted(catalog.plugins), 8)}.")
    for notice in (*catalog.elsewhere.values(), *catalog.notices):
        reasons.append(f"{notice.message}. {notice.hint}".strip())
    hint = " ".join(reasons[:5]) or "A skill is a folder with a SKILL.md."
    return NotFoundError(f"There is no skill that loads in {source.url}.", hint)
