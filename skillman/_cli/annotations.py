"""`check`'s notices for a CI system: GitHub's workflow commands, and SARIF."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from skillman._cli.output import print_json, safe, say
from skillman._files import layout
from skillman._skill.notice import Notice
from skillman._skill.tree import encode

_SYNC = "Run `skillman sync`, and commit what it changes."
_RESTORE = "See `skillman diff`, and bring back what was lost."
_RULES = {
    "base": ("A fork's base is not what is recorded.", "Run `skillman restore --pristine`."),
    "config": ("A setting is unknown, or disagrees with the lock.", "Mend skillman.toml."),
    "dangling": ("A reference leads to no file.", "Mend it, or install what it refers to."),
    "dead-link": ("An agent's folder has a link to a skill that is gone.", _SYNC),
    "drift": ("Upstream has changes that a fork lacks.", "Run `skillman merge-upstream`."),
    "duplicate": ("Two skills have one name, and only one serves.", "Rename or remove one."),
    "edited-copy": ("A served copy has an edit that the library lacks.", _SYNC),
    "edited-in-place": ("An upstream copy differs from the lock.", _SYNC),
    "elision": ("A placeholder stands where a fork had text.", _RESTORE),
    "interrupted": ("An operation was cut short.", _SYNC),
    "file-name": ("Some system cannot hold a file's name.", "Rename it, or ignore it."),
    "markers": ("A skill has conflict markers.", "Resolve the conflict."),
    "moved": ("A source has newer commits.", "Run `skillman merge-upstream`."),
    "occupied": ("Agents load another folder in a skill's place.", "Move it, or adopt it."),
    "plain-files": ("Git wrote links as plain files.", _SYNC),
    "private-file": ("Git tracks a file that it ignores.", "Untrack it, and change any secret."),
    "quarantined": ("A skill fails the gate.", "Run `skillman restore` or `skillman accept`."),
    "replaced": ("Most of a fork's text was replaced.", _RESTORE),
    "secret": ("A skill holds what looks like a secret.", "Take it out, and revoke it."),
    "source-failed": ("A source could not be fetched.", "Check its address and the network."),
    "spec": ("A skill departs from the Agent Skills specification.", "Mend its frontmatter."),
    "stale-link": ("An agent's folder serves the wrong copy of a skill.", _SYNC),
    "still-tracked": ("`ignore` names a file that stays in its skill.", "Untrack it, if yours."),
    "stray": ("A folder among the upstream copies is not in the lock.", "Move or delete it."),
    "template": ("A skill still has the text that `new` wrote.", "Replace it."),
    "unloadable": ("A skill does not load.", "Mend its SKILL.md."),
    "upstream-text": ("Upstream's own text has faults.", "See `skillman check NAME`."),
}


def print_github(notices: list[Notice], prefix: str) -> None:
    """Print notices as workflow commands. `prefix` leads from the repository to their paths."""
    for notice in notices:
        properties = {
            "file": prefix + (notice.path or layout.CONFIG),
            "line": str(notice.line or 1),
            "title": f"skillman {notice.code}",
        }
        spelled = ",".join(f"{key}={_escaped(text, ':,')}" for key, text in properties.items())
        level = "notice" if notice.level == "note" else notice.level
        say(f"::{level} {spelled}::{_escaped(_text(notice))}")


def print_sarif(notices: list[Notice], prefix: str) -> None:
    """Print notices as a SARIF log. `prefix` leads from the repository to their paths."""
    rules = [_rule(code) for code in sorted({notice.code for notice in notices})]
    driver = {"name": "skillman", "version": version("skillman"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": [_result(notice, prefix) for notice in notices]}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    print_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(code: str) -> dict[str, Any]:
    """Describe one code in SARIF, with all that GitHub's code scanning requires."""
    summary, remedy = _RULES.get(code, (f"skillman reports `{code}`.", "Follow the alert's hint."))
    return {
        "id": code,
        "name": code.title().replace("-", ""),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary} {remedy}"},
        "help": {"text": remedy},
    }


def _result(notice: Notice, prefix: str) -> dict[str, Any]:
    """Describe one notice in SARIF."""
    location = {
        "artifactLocation": {"uri": quote(encode(prefix + (notice.path or layout.CONFIG)))},
        "region": {"startLine": notice.line or 1},
    }
    # In SARIF's plain text, braces are placeholders and square brackets make a link.
    text = safe(_text(notice)).translate(
        str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})
    )
    return {
        "ruleId": notice.code,
        "level": notice.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }


def _text(notice: Notice) -> str:
    """Return a notice's skill, message and hint as one text."""
    subject = f"{notice.skill}: " if notice.skill else ""
    return f"{subject}{notice.message}\n{notice.hint}".strip()


def _escaped(text: str, separators: str = "") -> str:
    """Return text that cannot end a workflow command, or a property with these separators."""
    special, text = "%\n" + separators, text.replace("\r\n", "\n")
    return safe("".join(f"%{ord(c):02X}" if c in special else c for c in text))
