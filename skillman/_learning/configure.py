"""Showing and changing settings. Edits keep a file's comments and line ends."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._files.layout import Place
from skillman._files.system import write_atomically
from skillman._library.config import toml_document
from skillman._library.report import Options, Outcome, Report
from skillman._model.policy import Ignored, Value, parse_value, setting_named
from skillman._model.settings import (
    libraries_in,
    library_key,
    load_settings,
    read_toml,
    settings_from,
    user_config_path,
)
from skillman._skill.notice import Notice
from skillman._skill.tree import saved_like

Scope = Literal["user", "library", "here"]


@dataclass(frozen=True)
class Configuration:
    user_config: str
    settings: list[Value]
    notices: list[Notice]


def configuration(place: Place | None) -> Configuration:
    """Return every setting in force, with a warning for each value that is ignored."""
    settings = load_settings(place and Path(place.root))
    notices = list(map(_warning, settings.ignored))
    return Configuration(str(user_config_path()), list(settings.values.values()), notices)


def configure(
    place: Place | None, options: Options, scope: Scope, name: str, text: str | None
) -> Report:
    """Set a value, or with None remove it. One that would have no effect is refused."""
    setting_named(name)
    value = None if text is None else parse_value(name, text)
    if name == "model.key_file" and value:
        value = os.path.abspath(os.path.expanduser(value))
    if place is None and scope != "user":
        raise SkillmanError(f"--scope {scope} needs a library.", "Run it in one, or give -C or -g.")
    root = Path(place.root) if place else None
    action = "unset" if text is None else "set"
    summary = f"config {action} {name}"
    user = read_toml(user_config_path())
    if place and scope == "library":
        with changing(place, options, summary) as change, change.editing_config() as document:
            _edit(document, [], name, value)
            notices = _checked(root, user, document.unwrap(), scope, name, value)
        report, file = change.report, layout.CONFIG
    else:
        library = read_toml(root / layout.CONFIG) if root else {}
        file = os.path.realpath(user_config_path())
        old = Path(file).read_bytes() if user_config_path().exists() else b""
        document = toml_document(old or f"format = {records.FORMAT}\n".encode())
        above = []
        if root and scope == "here":
            above = ["libraries", library_key(libraries_in(user), root)]
        _edit(document, above, name, value)
        notices = _checked(root, document.unwrap(), library, scope, name, value)
        if not options.dry_run:
            write_atomically(file, saved_like(old, document.as_string()))
        report = Report(summary, options.dry_run)
    detail = f"in {file}" if text is None else f"to {shown(value)}, in {file}"
    report.skills.append(Outcome(name, action, detail))
    report.notices += notices
    return report


def shown(value: Any) -> str:
    """Return a value as `config set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ",".join(value)
    return "" if value is None else str(value)


def _edit(document: Any, above: list[str], name: str, value: Any) -> None:
    """Set a value in a TOML document, or with None remove it.

    `above` names the tables that hold its [policy] or [model] table.
    """
    import tomlkit

    section, _, key = name.rpartition(".")
    table = document
    for part in (*above, section or "policy"):
        if part not in table:
            if value is None:
                return
            table[part] = tomlkit.table(is_super_table=part in above)
        table = table[part]
        if not isinstance(table, dict):
            raise SkillmanError(f"`{part}` in the config is not a table.", f"Write it as [{part}].")
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def _checked(
    root: Path | None, user: Any, library: Any, scope: Scope, name: str, value: Any
) -> list[Notice]:
    """Check the settings as an edit would leave them, and return any warnings.

    Raise an error if the new value would be ignored in its scope.
    """
    try:
        settings = settings_from(root, user, library)
    except SkillmanError as error:
        # Another value is wrong, and this command must still be able to mend them one by one.
        return [Notice("warning", "setting", error.message, hint=error.hint)]
    for ignored in settings.ignored:
        if value is not None and (ignored.name, ignored.origin) == (name, scope):
            hint = "See docs/formats.md for what each --scope may set."
            raise SkillmanError(f"{name} would have no effect there: {ignored.reason}.", hint)
    winner = settings.values[name]
    if value is None or winner.value == value:
        return []
    message = f"{name} is still {shown(winner.value)} here, from {winner.place}"
    return [Notice("warning", "setting", message)]


def _warning(ignored: Ignored) -> Notice:
    message = f"{ignored.name} in {ignored.place} is ignored: {ignored.reason}"
    return Notice("warning", "setting", message)
