"""`check`'s notices for a CI system: GitHub's workflow commands, and SARIF."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from skillman._cli.output import print_json, safe, say
from skillman._rules.notice import Notice
from skillman._rules.tree import encode
from skillman._storage import layout


def print_github(notices: list[Notice], prefix: str) -> None:
    """`prefix` is the library's path in its repository."""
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
    rules = [{"id": code} for code in sorted({notice.code for notice in notices})]
    driver = {"name": "skillman", "version": version("skillman"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": [_result(notice, prefix) for notice in notices]}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    print_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _result(notice: Notice, prefix: str) -> dict[str, Any]:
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
    subject = f"{notice.skill}: " if notice.skill else ""
    return f"{subject}{notice.message}\n{notice.hint}".strip()


def _escaped(text: str, separators: str = "") -> str:
    special, text = "%\n" + separators, text.replace("\r\n", "\n")
    return safe("".join(f"%{ord(c):02X}" if c in special else c for c in text))
