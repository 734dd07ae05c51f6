"""skillman.toml: what people decide about a library. Edits keep their comments."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from skillman._rules.skill.names import UnsafeNameError, is_key, key_of
from skillman._storage.layout import CONFIG
from skillman._storage.records import FORMAT, CorruptError, dict_of, list_of, require_format, typed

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
_SINCE_FORMAT_2 = ("disabled", "held")
_SOURCE_SINCE_FORMAT_2 = ("names", "plugins", "new_skills")
_FORMAT_1 = ("format", "agents", "copies", "commit", "ignore", "human", "sources", "policy")
KEYS = (*_FORMAT_1, *_SINCE_FORMAT_2)
SOURCE_KEYS = ("url", "ref", "path", "skills", "exclude", *_SOURCE_SINCE_FORMAT_2)
EVERY_SKILL = "/*"
"""After a source's name in `disabled` or `held`."""

_HINT = f"Mend it, or bring back the last commit's with `git restore {CONFIG}`."


class Source(NamedTuple):
    """`path` narrows it to a folder. `skills` is None when every skill is wanted.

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


class Config(NamedTuple):
    agents: list[str]
    copies: bool
    commit: bool
    ignore: list[str]
    human: list[str]
    sources: dict[str, Source]
    table: dict[str, Any]
    disabled: list[str]
    held: list[str]

    def unknown_keys(self) -> list[str]:
        sources = self.table.get("sources", {})
        return [key for key in self.table if key not in KEYS] + [
            f"sources.{name}.{key}"
            for name, source in sources.items()
            for key in source
            if key not in SOURCE_KEYS
        ]


def add_command(source: Source, name: str) -> str:
    """What a person types to have more from a source."""
    import shlex

    path = ["--path", source.path] if source.path else []
    named = [] if f"/{source.path or source.url}".endswith(f"/{name}") else ["--as", name]
    return shlex.join(["skillman", "add", source.url, *path, *named])


def parse_config(data: bytes) -> Config:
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
        human = [key_of(name) for name in list_of(table.get("human", []), str)]
    return Config(
        agents=_setting(table, "agents", ["claude"]),
        copies=_setting(table, "copies", False),
        commit=_setting(table, "commit", True),
        ignore=_setting(table, "ignore", []),
        human=human,
        sources={name: _source(name, source) for name, source in sources.items()},
        table=table,
        disabled=_skills_and_sources(table, "disabled"),
        held=_skills_and_sources(table, "held"),
    )


def toml_document(data: bytes) -> "TOMLDocument":
    import tomlkit

    return tomlkit.parse(data.decode("utf-8-sig").replace("\r\n", "\n"))


def set_source(document: "TOMLDocument", name: str, source: Source | None) -> None:
    import tomlkit

    sources = document.setdefault("sources", tomlkit.table(is_super_table=True))
    if source is None:
        sources.pop(name, None)
        return
    table = sources.setdefault(name, tomlkit.table())
    for key, value in source._asdict().items():
        if value == Source._field_defaults.get(key):
            table.pop(key, None)
        elif table.get(key) != (spelled := list(value) if isinstance(value, tuple) else value):
            table[key] = spelled


def raise_format(document: "TOMLDocument") -> None:
    """An older release would pass over these settings, and so do what they forbid."""
    sources = document.get("sources", {}).values()
    in_source = any(key in source for source in sources for key in _SOURCE_SINCE_FORMAT_2)
    if in_source or any(map(document.get, _SINCE_FORMAT_2)):
        document["format"] = 2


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


def _skills_and_sources(table: dict[str, Any], key: str) -> list[str]:
    with _reading(key):
        return [
            key_of(it.removesuffix(EVERY_SKILL)) + EVERY_SKILL * it.endswith(EVERY_SKILL)
            for it in list_of(table.get(key, []), str)
        ]


def _source(name: str, table: Any) -> Source:
    with _reading(f"sources.{name}"):
        if not is_key(name):
            raise ValueError("a source's name takes lower-case letters, digits and hyphens")
        _refuse_other_case(typed(table, dict), SOURCE_KEYS, f"sources.{name}.")
        if not typed(table["url"], str).strip():
            raise ValueError("its url is empty")
        skills = table.get("skills")
        return Source(
            url=table["url"],
            ref=typed(table.get("ref", ""), str) or None,
            path=typed(table.get("path", ""), str).strip("/"),
            skills=None if skills is None else [key_of(name) for name in list_of(skills, str)],
            exclude=tuple(key_of(name) for name in list_of(table.get("exclude", []), str)),
            names={path: key_of(it) for path, it in dict_of(table.get("names", {}), str).items()},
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
    try:
        yield
    except (TypeError, ValueError, KeyError, UnsafeNameError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise CorruptError(f"`{key}` in {CONFIG} is wrong: {reason}.", _HINT) from None
