"""The settings in force for one library: the user's config, its skillman.toml, the environment."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._model.policy import (
    INSTRUCTION_FILES,
    PRESETS,
    SETTINGS,
    Ignored,
    Layer,
    Preset,
    Value,
    resolve,
)

_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\d\.md")

VARIABLES = {"SKILLMAN_MODEL": "model.name", "SKILLMAN_BASE_URL": "model.base_url"}


@dataclass(frozen=True)
class Policy:
    enabled: bool
    scheduled: bool
    distill: bool
    learn_skills: bool
    curate: bool
    consolidate_workspace: bool
    consolidate_memory: bool
    autonomous: bool
    hold_instructions: bool
    preset: str
    daily_runs: int
    spending_limit: float
    memory_file: str
    logs_folder: str
    instruction_files: list[str]

    @property
    def pace(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def applies_instructions(self) -> bool:
        return self.autonomous and not self.hold_instructions


@dataclass(frozen=True)
class ModelChoice:
    name: str | None
    merges: bool
    base_url: str | None
    key_file: str | None
    tools: bool
    effort: str
    window: int | None
    budget: int | None
    max_output: int | None
    input_price: float | None
    output_price: float | None

    @property
    def agent(self) -> str | None:
        """The program that stands for the model, if one does."""
        provider, _, model = (self.name or "").partition(":")
        return model.partition(":")[0] if provider == "agent" else None

    @property
    def takes_tools(self) -> bool:
        return self.tools and not self.agent


@dataclass(frozen=True)
class Settings:
    """`overall_limit` covers every library together; `policy.spending_limit`, this one."""

    root: Path | None
    policy: Policy
    model: ModelChoice
    overall_limit: float
    values: dict[str, Value]
    ignored: list[Ignored]

    def with_model(self, name: str) -> "Settings":
        return replace(self, model=replace(self.model, name=name))

    def why_off(self, *switches: str) -> str:
        """Return why all of these switches are off, or "" if one of them is on."""
        names = switches if self.policy.enabled else ("enabled",)
        if any(self.values[name].value for name in names):
            return ""
        return "; ".join(f"{name} is off in {self.values[name].place}" for name in names)


def user_config_path() -> Path:
    from platformdirs import user_config_dir

    return Path(user_config_dir("skillman")) / "config.toml"


def load_settings(root: Path | None) -> Settings:
    """Read the settings for the library at `root`, or with None the user's alone."""
    library = {}
    if root:
        root = root.resolve()
        library = read_toml(root / layout.CONFIG)
    return settings_from(root, read_toml(user_config_path()), library)


def settings_from(
    root: Path | None, user: Mapping[str, Any], library: Mapping[str, Any]
) -> Settings:
    """Work out the settings from the two parsed config files and the environment."""
    place = str(user_config_path())
    version = user.get("format", records.FORMAT)
    if not isinstance(version, int):
        raise SkillmanError(
            f"{place}: format is not a number.", f"Write format = {records.FORMAT}."
        )
    records.require_format(version, place)
    layers = [
        Layer("user", place, _flatten(user, place)),
        Layer("library", layout.CONFIG, _flatten(library, layout.CONFIG)),
    ]
    libraries = libraries_in(user)
    if root and (key := library_key(libraries, root)) in libraries:
        layers.append(Layer("here", place, _flatten(_table(libraries, key, place), place)))
    for variable, name in VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            layers.append(Layer("environment", variable, {name: text}))
    values, ignored = resolve(layers)
    ignored += [
        Ignored(name, "user", place, "settings go under [policy] or [model]")
        for name in user
        if name not in ("format", "policy", "model", "libraries")
    ]
    plain = {name: value.value for name, value in values.items()}
    policy = Policy(**{name: plain[name] for name in plain if "." not in name})
    model = ModelChoice(**{name.partition(".")[2]: plain[name] for name in plain if "." in name})
    overall = layers[0].values.get("spending_limit", SETTINGS["spending_limit"].default)
    return Settings(root, policy, model, overall, values, ignored)


def libraries_in(user: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the table of single libraries in the user's config."""
    return _table(user, "libraries", str(user_config_path()))


def library_key(libraries: Mapping[str, Any], root: Path) -> str:
    """Return the key under [libraries] that names `root`, or else the key to use for it.

    A relative key is passed over, since it would name any library.
    """
    for key in libraries:
        path = Path(os.path.expanduser(key))
        if path.is_absolute() and path.resolve() == root:
            return key
    return str(root)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. One that is not there counts as empty."""
    try:
        return tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SkillmanError(
            f"{path} cannot be read: {error}.", "Mend it, and save it as UTF-8 TOML."
        ) from None


def workspace_path(root: Path, path: str) -> str:
    """Resolve the links in a path from the settings, and return it from the library's root.

    Raise an error if it leads out of the library, into its skills or into git's folder.
    """
    root = root.resolve()
    real = Path(os.path.realpath(root / path))
    inside = real.relative_to(root).parts if real.is_relative_to(root) else ()
    if not inside or inside[0].lower() == layout.STORE or ".git" in map(str.lower, inside):
        raise SkillmanError(
            f"{path} leads out of the library's workspace, to {real}.",
            "Name a path inside the library and outside skill-library/: see `skillman config`.",
        )
    return "/".join(inside)


def memory_path(root: Path, policy: Policy, path: str) -> str:
    """Resolve the path of the memory file or a log, as `workspace_path` does.

    Facts are written without approval, so an instruction file or a SKILL.md is refused.
    """
    real = workspace_path(root, path)
    instruction_files = {*policy.instruction_files, *INSTRUCTION_FILES}
    held = {os.path.realpath(root / name).lower() for name in instruction_files}
    name = real.rpartition("/")[2].lower()
    if (
        os.path.realpath(root / real).lower() in held
        or name in (*map(str.lower, INSTRUCTION_FILES), "skill.md")
        or not name.endswith(".md")
    ):
        raise SkillmanError(
            f"Facts cannot go into {real}, which is not a plain memory file.",
            "Set memory_file and logs_folder to Markdown that is no agent's instruction file.",
        )
    return real


def is_memory(root: Path, policy: Policy, path: str) -> bool:
    """Return whether a path of the workspace is the memory file or a daily log."""
    real = (root / path).resolve()
    is_log = real.parent == (root / policy.logs_folder).resolve() and _LOG_NAME.fullmatch(real.name)
    return bool(is_log) or real == (root / policy.memory_file).resolve()


def _flatten(document: Mapping[str, Any], place: str) -> dict[str, Any]:
    """Return a config's [policy] and [model] values by the names of their settings."""
    model = {f"model.{name}": value for name, value in _table(document, "model", place).items()}
    return {**_table(document, "policy", place), **model}


def _table(document: Mapping[str, Any], name: str, place: str) -> Mapping[str, Any]:
    table = document.get(name, {})
    if not isinstance(table, Mapping):
        raise SkillmanError(f"{place}: {name} is not a table.", f"Write it as [{name}].")
    return table
