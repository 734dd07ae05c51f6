"""Every setting of learning and tidying, who may set it, and which value wins."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from skillman._errors import SkillmanError, unknown
from skillman._skill.names import is_inner_path

Origin = Literal["default", "preset", "user", "library", "here", "environment"]
"""`here` is what the user's config says of this one library."""

PROVIDERS = ("anthropic", "openai")
AGENT_PROGRAMS = ("claude", "codex")
EFFORTS = ("low", "medium", "high", "xhigh", "default")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


class Preset(NamedTuple):
    learn_hours: int
    daily_runs: int
    consolidate_days: int
    curate_days: int


PRESETS = {
    "slow": Preset(4, 6, 7, 14),
    "balanced": Preset(2, 12, 3, 7),
    "aggressive": Preset(1, 24, 1, 3),
}


class Kind(NamedTuple):
    """`expected` completes the sentence "It must be ..."."""

    type: type
    expected: str
    accepts: Callable[[Any], object] = lambda _: True

    def fits(self, value: object) -> bool:
        typed = type(value) is self.type or (self.type is float and type(value) is int)
        return typed and bool(self.accepts(value))


def _is_markdown_path(path: object) -> bool:
    return isinstance(path, str) and is_inner_path(path) and path.lower().endswith(".md")


def _is_model(name: str) -> bool:
    provider, _, model = name.partition(":")
    if provider == "agent":
        return model.partition(":")[0] in AGENT_PROGRAMS
    return provider in PROVIDERS and bool(model.strip())


def _is_endpoint(url: str) -> bool:
    """Return whether a URL is http or https, with a host and without credentials or a query."""
    try:
        parts = urlsplit(url)
        plain = "@" not in parts.netloc and not parts.query and parts.port != 0
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)


SWITCH = Kind(bool, "true or false")
COUNT = Kind(int, "a whole number, 0 or more", lambda number: number >= 0)
TOKENS = Kind(int, "a whole number of tokens, 100 or more", lambda number: number >= 100)
DOLLARS = Kind(float, "a number of US dollars, 0 or more", lambda number: 0 <= number < math.inf)
PRESET = Kind(str, "slow, balanced or aggressive", PRESETS.__contains__)
MARKDOWN = Kind(str, "the path of a .md file inside the library", _is_markdown_path)
FOLDER = Kind(str, "the path of a folder inside the library", is_inner_path)
MARKDOWNS = Kind(
    list, "a list of .md files inside the library", lambda paths: all(map(_is_markdown_path, paths))
)
MODEL = Kind(
    str,
    "agent:claude, agent:codex, anthropic:NAME or openai:NAME (also for a local server)",
    _is_model,
)
EFFORT = Kind(str, "low, medium, high, xhigh, or default for the model's own", EFFORTS.__contains__)
ENDPOINT = Kind(str, "an http or https URL with no password or query in it", _is_endpoint)
PATH = Kind(str, "the path of a file", bool)


class Setting(NamedTuple):
    """`library` is what a skillman.toml may do with it. That file may be a stranger's."""

    kind: Kind
    default: Any
    library: Literal["sets", "lowers", "raises", "never"]
    summary: str


SETTINGS = {
    "enabled": Setting(SWITCH, True, "lowers", "the master switch"),
    "scheduled": Setting(SWITCH, False, "lowers", "`skillman run` does what is due"),
    "distill": Setting(SWITCH, True, "sets", "facts go into memory"),
    "learn_skills": Setting(SWITCH, True, "sets", "procedures go into skills"),
    "curate": Setting(SWITCH, True, "sets", "twin skills are merged"),
    "consolidate_workspace": Setting(SWITCH, True, "sets", "instructions and logs are tidied"),
    "consolidate_memory": Setting(SWITCH, True, "sets", "the memory file is tidied"),
    "autonomous": Setting(SWITCH, True, "lowers", "facts and skills apply without approval"),
    "hold_instructions": Setting(SWITCH, True, "raises", "changes to instructions wait"),
    "preset": Setting(PRESET, "balanced", "sets", "the schedule and the daily cap"),
    "daily_runs": Setting(COUNT, None, "lowers", "learning runs a day"),
    "spending_limit": Setting(DOLLARS, 10.0, "lowers", "US dollars a day, for all model calls"),
    "memory_file": Setting(MARKDOWN, "MEMORY.md", "sets", "where facts go"),
    "logs_folder": Setting(FOLDER, "memory", "sets", "where daily logs go"),
    "instruction_files": Setting(MARKDOWNS, list(INSTRUCTION_FILES), "sets", "what agents obey"),
    "model.name": Setting(MODEL, None, "never", "PROVIDER:NAME"),
    "model.merges": Setting(SWITCH, False, "never", "`merge-upstream` asks it without --model"),
    "model.base_url": Setting(ENDPOINT, None, "never", "the server, if not the provider's own"),
    "model.key_file": Setting(PATH, None, "never", "a file that holds the API key"),
    "model.tools": Setting(SWITCH, True, "never", "the server takes tool calls"),
    "model.effort": Setting(EFFORT, "high", "never", "how hard a model that reasons does so"),
    "model.window": Setting(TOKENS, None, "never", "the context window, in tokens"),
    "model.budget": Setting(TOKENS, None, "never", "the largest request, in tokens"),
    "model.max_output": Setting(TOKENS, None, "never", "the longest reply, in tokens"),
    "model.input_price": Setting(DOLLARS, None, "never", "US dollars a million tokens sent"),
    "model.output_price": Setting(DOLLARS, None, "never", "US dollars a million tokens received"),
}


class Layer(NamedTuple):
    """Values by setting name, and the file or variable that holds them."""

    origin: Origin
    place: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Value:
    name: str
    value: Any
    origin: Origin
    place: str = ""


@dataclass(frozen=True)
class Ignored:
    """A value that had no effect, and why."""

    name: str
    origin: Origin
    place: str
    reason: str


def setting_named(name: str) -> Setting:
    if name not in SETTINGS:
        raise unknown("setting", name, SETTINGS, "`skillman config` lists them.")
    return SETTINGS[name]


def resolve(layers: list[Layer]) -> tuple[dict[str, Value], list[Ignored]]:
    """Return each setting's value, and the values that were ignored.

    Later layers win, within what each may set. A value of the wrong kind is an error.
    """
    values = {name: Value(name, setting.default, "default") for name, setting in SETTINGS.items()}
    ignored = [entry for layer in layers for entry in _unknown_names(layer)]
    for name, setting in SETTINGS.items():
        if name == "daily_runs":
            preset = values["preset"].value
            values[name] = Value(name, PRESETS[preset].daily_runs, "preset", preset)
        for_all = values[name]
        for layer in layers:
            if name not in layer.values:
                continue
            value = layer.values[name]
            if not (layer.origin == "library" and setting.library == "never"):
                _validate(name, value, layer.place)
            users = for_all if layer.origin == "here" else values[name]
            if reason := _objection(name, value, layer.origin, users):
                ignored.append(Ignored(name, layer.origin, layer.place, reason))
            else:
                values[name] = Value(name, value, layer.origin, layer.place)
                if layer.origin == "user":
                    for_all = values[name]
    return values, ignored


def parse_value(name: str, text: str) -> Any:
    """Parse a setting's value from what was typed on a command line."""
    kind = setting_named(name).kind
    value: Any = text.strip()
    if kind.type is bool:
        words = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
        value = words.get(value.lower())
    elif kind.type is list:
        value = [part.strip() for part in value.split(",") if part.strip()]
    elif kind is FOLDER:
        value = value.rstrip("/")
    else:
        try:
            value = kind.type(value)
        except ValueError:
            value = None
    if not kind.fits(value):
        raise SkillmanError(f"That is no value for {name}.", f"It must be {kind.expected}.")
    return value


def _validate(name: str, value: object, place: str) -> None:
    kind = SETTINGS[name].kind
    if not kind.fits(value):
        # The value is left out, since a wrong URL may hold a password.
        raise SkillmanError(f"{place}: {name} has a wrong value.", f"It must be {kind.expected}.")


def _unknown_names(layer: Layer) -> Iterator[Ignored]:
    """Yield each name in a layer that is no setting, with the setting that may have been meant."""
    for name in layer.values:
        if name not in SETTINGS:
            reason = "there is no such setting"
            if nearest := get_close_matches(name, SETTINGS, n=1):
                reason += f". Did you mean '{nearest[0]}'?"
            yield Ignored(name, layer.origin, layer.place, reason)


def _objection(name: str, value: Any, origin: Origin, current: Value) -> str:
    """Return why a layer may not give this value, or "" if it may."""
    allowed = SETTINGS[name].library
    if origin == "library" and allowed == "never":
        return "only your own config or environment chooses the model"
    if origin == "library" and allowed == "lowers" and value > current.value:
        return "a library can only turn this off or lower it"
    if name == "hold_instructions" and not value and origin != "here":
        return "the hold is lifted for one library at a time, in your own config (--scope here)"
    if origin == "here" and name == "spending_limit" and value > current.value:
        return "one library cannot have more than the limit for all"
    if origin == "here" and name == "enabled" and value > current.value:
        return "the master switch is off for every library"
    return ""
