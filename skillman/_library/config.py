"""skillman.toml: what people decide about a library. Edits keep their comments."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from skillman._files.layout import CONFIG, unit_key
from skillman._files.records import FORMAT, CorruptError, convert, list_of, require_format, typed
from skillman._skill.names import UnsafeNameError, is_key, key_of

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

TEMPLATE = f"""\
# A skillman library. Edit this file freely, then run `skillman sync`.
format = {FORMAT}

# Who is served, besides .agents/skills: agents by name, or folders by path.
agents = ["claude"]

# Serve copies, where links will not do.
copies = false

# A person's forks: never quarantined, and never edited by a model.
human = []
"""

_COMMENTS = {
    "disabled": "Out of the agents' view, until `skillman enable`.",
    "held": "Kept at their present version, until `skillman hold --off`.",
}
KEYS = (
    "format",
    "agents",
    "copies",
    "commit",
    "ignore",
    "human",
    "sources",
    "policy",
    "disabled",
    "held",
    "replace",
)
SOURCE_KEYS = ("url", "ref", "path", "skills", "exclude", "names", "plugins", "new_skills")
EVERY_SKILL = "/*"
"""After a source's name in `disabled` or `held`."""

_HINT = f"Mend it, or bring back the last commit's with `git restore {CONFIG}`."


class Source(NamedTuple):
    """A source's settings. `path` narrows it to a folder. `skills` is None for every skill.

    `names` has the key of each skill that does not go by its own name, by its path in the source.
    """

    url: str
    ref: str | None = None
    path: str = ""
    skills: list[str] | None = None
    exclude: tuple[str, ...] = ()
    names: Mapping[str, str] = {}
    plugins: tuple[str, ...] = ()
    new_skills: bool = True

    def wants(self, key: str) -> bool:
        return key not in self.exclude and (self.skills is None or key in self.skills)


class StandingSwap(NamedTuple):
    """A replacement that each merge makes again. `skills` is None where it is for every skill."""

    old: str
    new: str
    why: str = ""
    skills: list[str] | None = None
    exclude: list[str] = []  # noqa: RUF012  Never mutated.

    def reaches(self, key: str) -> bool:
        return key not in self.exclude and (self.skills is None or key in self.skills)


class Config(NamedTuple):
    agents: list[str]
    copies: bool
    commit: bool
    ignore: list[str]
    human: frozenset[str]
    sources: dict[str, Source]
    table: dict[str, Any]
    disabled: frozenset[str]
    held: frozenset[str]
    swaps: list[StandingSwap]

    def unknown_keys(self) -> list[str]:
        """Return the keys that are no settings, at the top level and in the sources' tables."""
        unknown = [key for key in self.table if key not in KEYS]
        for name, source in self.table.get("sources", {}).items():
            unknown += [f"sources.{name}.{key}" for key in source if key not in SOURCE_KEYS]
        return unknown


def add_command(source: Source, name: str) -> str:
    """Return the command that a person types to have more from a source."""
    import shlex

    words = ["skillman", "add", source.url]
    if source.path:
        words += ["--path", source.path]
    if not f"/{source.path or source.url}".endswith(f"/{name}"):
        words += ["--as", name]
    return shlex.join(words)


def parse_config(data: bytes) -> Config:
    """Parse and check skillman.toml. A fault raises CorruptError, which names the key."""
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise CorruptError(f"{CONFIG} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CorruptError(f"{CONFIG} is not valid TOML: {error}.", _HINT) from None
    _refuse_other_case(table, KEYS, "")
    with _reading("format"):
        require_format(table.get("format", FORMAT), CONFIG)
    with _reading("sources"):
        sources = typed(table.get("sources", {}), dict)
    with _reading("human"):
        human = frozenset(map(unit_key, list_of(table.get("human", []), str)))
    return Config(
        agents=_setting(table, "agents", ["claude"]),
        copies=_setting(table, "copies", False),
        commit=_setting(table, "commit", True),
        ignore=_setting(table, "ignore", []),
        human=human,
        sources={name: _source(name, source) for name, source in sources.items()},
        table=table,
        disabled=_marks(table, "disabled"),
        held=_marks(table, "held"),
        swaps=_swaps(table),
    )


def toml_document(data: bytes) -> "TOMLDocument":
    import tomlkit

    return tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))


def set_source(document: "TOMLDocument", name: str, source: Source | None) -> None:
    """Write a source's settings into the config, or with None remove it."""
    import tomlkit

    sources = document.setdefault("sources", tomlkit.table(is_super_table=True))
    if source is None:
        sources.pop(name, None)
        return
    table = sources.setdefault(name, tomlkit.table())
    for key, value in source._asdict().items():
        spelled = list(value) if isinstance(value, tuple) else value
        if value == Source._field_defaults.get(key):
            table.pop(key, None)
        elif table.get(key) != spelled:
            table[key] = spelled


def set_swaps(document: "TOMLDocument", swaps: list[StandingSwap]) -> None:
    """Write the standing swaps into the config. A table that stays keeps its comments."""
    import tomlkit

    known = {(table.get("old"), table.get("new")): table for table in document.get("replace", [])}
    tables = tomlkit.aot()
    for swap in swaps:
        table = known.get((swap.old, swap.new))
        if not isinstance(table, tomlkit.items.Table):
            table = tomlkit.table()
        for key, value in swap._asdict().items():
            if key in StandingSwap._field_defaults and value == StandingSwap._field_defaults[key]:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value
        tables.append(table)
    document.pop("replace", None)
    if swaps:
        document["replace"] = tables


def set_member(document: "TOMLDocument", setting: str, value: str, present: bool) -> None:
    """Add to or remove from a top-level list, in place."""
    if present and setting not in document and setting in _COMMENTS:
        import tomlkit

        entries = tomlkit.item([value])
        entries.trivia.indent = f"\n# {_COMMENTS[setting]}\n"
        document[setting] = entries
    elif present and value not in document.get(setting, []):
        document.setdefault(setting, []).append(value)
    elif not present and value in document.get(setting, []):
        document[setting].remove(value)


def _setting(table: dict[str, Any], key: str, default: Any) -> Any:
    with _reading(key):
        value = table.get(key, default)
        return list_of(value, str) if isinstance(default, list) else typed(value, type(default))


def _marks(table: dict[str, Any], key: str) -> frozenset[str]:
    """Read `disabled` or `held`, with each name turned into its key."""
    entries = set()
    with _reading(key):
        for entry in list_of(table.get(key, []), str):
            source, slash, name = entry.rpartition("/")
            if entry.endswith(EVERY_SKILL):
                entries.add(key_of(source) + EVERY_SKILL)
            elif slash:
                entries.add(f"{key_of(source)}/{unit_key(name)}")
            else:
                entries.add(unit_key(name))
    return frozenset(entries)


def _swaps(table: dict[str, Any]) -> list[StandingSwap]:
    with _reading("replace"):
        swaps = convert(list[StandingSwap], table.get("replace", []))
        if not all(swap.old.strip() for swap in swaps):
            raise ValueError("an `old` is empty")
        return swaps


def _source(name: str, table: Any) -> Source:
    """Parse and check one source's table."""
    with _reading(f"sources.{name}"):
        if not is_key(name):
            raise ValueError("a source's name takes lower-case letters, digits and hyphens")
        _refuse_other_case(typed(table, dict), SOURCE_KEYS, f"sources.{name}.")
        if not typed(table["url"], str).strip():
            raise ValueError("its url is empty")
        skills, names = table.get("skills"), convert(dict[str, str], table.get("names", {}))
        return Source(
            url=table["url"],
            ref=typed(table.get("ref", ""), str) or None,
            path=typed(table.get("path", ""), str).strip("/"),
            skills=None if skills is None else [key_of(name) for name in list_of(skills, str)],
            exclude=tuple(key_of(name) for name in list_of(table.get("exclude", []), str)),
            names={path: key_of(name) for path, name in names.items()},
            plugins=tuple(key_of(name) for name in list_of(table.get("plugins", []), str)),
            new_skills=typed(table.get("new_skills", True), bool),
        )


def _refuse_other_case(table: dict[str, Any], known: tuple[str, ...], prefix: str) -> None:
    for key in table:
        if key not in known and key.lower() in known:
            message = f"{CONFIG} has the key `{prefix}{key}`, but keys are lower-case."
            raise CorruptError(message, f"Write `{key.lower()}`.")


@contextmanager
def _reading(key: str) -> Iterator[None]:
    """Turn a missing or mistyped value in the block into an error that names its key."""
    try:
        yield
    except (TypeError, ValueError, KeyError, UnsafeNameError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise CorruptError(f"`{key}` in {CONFIG} is wrong: {reason}.", _HINT) from None
