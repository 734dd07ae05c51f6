"""Taking secrets out of text, with detect-secrets' rules.

Only its patterns are used, never its scanner, so no secret is sent anywhere to be verified, and
no `pragma: allowlist secret` in the text can exempt one. It was made to flag a line of code for
a person; here the whole secret has to go, and the prose around it has to stay.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

MARK = "[REDACTED]"
_WINDOW = 1000

# Unterminated blocks count too: output is often cut in the middle of a key.
_PRIVATE_KEY = re.compile(
    r"-{0,5} ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
    r"(?:(?:(?!BEGIN ).){0,20000}?END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
    r"|(?:.{0,80}?[A-Za-z0-9+/=]{40,})+)"
    r"|PuTTY-User-Key-File-\d.{0,20000}?Private-MAC: \w+",
    re.DOTALL,
)
# Most lines have none of this, and skip the slower rules.
_SUSPECT = re.compile(
    r"[A-Za-z0-9_+/=-]{16}|://|pass|pwd|secret|key|token|contrase|auth|AP\w|AKC"
    r"|mysql|mariadb|curl|wget|redis-cli|login|_pw\b|\d{4}[ -]?\d{4}"
)
_SPARE_SPACES = re.compile(r"(?<=  ) +")
_TOKEN = re.compile(r"[A-Za-z0-9_+/=-]{24,}")
_TOKEN_REST = re.compile(r"(?:\.?[A-Za-z0-9_+/=-])*")
# One word of a shell line, unless it names a variable, a placeholder or a file.
_ARGUMENT = (
    r"""(?:\\?["'])?(?P<secret>(?![$<{%*/~-])"""
    r"""(?:(?<=["'])[^"'\\]{1,200}|[^\s"'`\\]{1,200}))"""
)
_SAME_COMMAND = r"\b[^|;&]{0,300}?\s"
_CARD = re.compile(
    r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d{4}[ -]?\d{4}[ -]?\d{4}|[ -]?\d{6}[ -]?\d{5})(?![\w-])"
)
# Shapes that are common in transcripts and that detect-secrets 1.5 has no rule for.
_MORE_SHAPES = (
    r"\b(?:sk-|[rs]k_test_|github_pat_|hf_|npm_|xai-|gsk_|AIza)(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}",
    r"(?i:\b(?:bearer|authorization\W{1,4}(?:basic|token))) +"
    r"(?P<secret>(?=[\w.+/=~-]{0,60}[\d=])[\w.+/=~-]{12,})",
    r"://[^\s:/@]{0,200}:(?P<secret>(?![$<{])[^\s/]{1,200})@",
    rf"\b(?:mysql\w*|mariadb){_SAME_COMMAND}-p{_ARGUMENT}",
    rf"\bsshpass (?:-v )?-p ?{_ARGUMENT}",
    rf"\b(?:docker|podman|az|registry) login{_SAME_COMMAND}-p ?{_ARGUMENT}",
    rf"\bredis-cli{_SAME_COMMAND}-a {_ARGUMENT}",
    rf"""\bcurl{_SAME_COMMAND}(?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])"""
    rf"""[^\s:]{{0,200}}:{_ARGUMENT}""",
    rf"(?<![A-Za-z])(?:PASS|_PW|TOKEN)={_ARGUMENT}",
    rf"--password={_ARGUMENT}",
    # Under a name such as `api_token`, even a short value is a secret if it has letters and digits.
    r"""(?i:[_-](?:token|pass|pw))\\?["']? *[:=] *\\?["']?"""
    r"(?P<secret>(?=[A-Za-z0-9]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z0-9]{6,}(?![\w.(\[]))",
)
_SPELLED_OUT = re.compile(r"[a-z]+|[A-Z][a-z]+|[A-Z]+")
_REFERENCE = re.compile(r"[$<{%*/~]|\./|\[REDACTED|[\w.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$")


class _Rules(NamedTuple):
    shapes: list[re.Pattern[str]]
    assignment: re.Pattern[str]
    entropy: Any


def redact(text: str) -> str:
    """Return a text with each secret replaced by MARK."""
    rules = _rules()
    if "PRIVATE KEY" in text or "PuTTY" in text:
        text = _PRIVATE_KEY.sub(MARK, text)
    # A backslash continues a command on the next line.
    return "\n".join(_redact_line(line, rules) for line in re.split(r"(?<!\\)\n", text))


def redact_json(text: str) -> str:
    """Redact a text that may be JSON, so that JSON stays valid."""
    try:
        value = json.loads(text)
        clean = _redact_strings(value)
    except (ValueError, RecursionError):
        return redact(text)
    return text if clean == value else json.dumps(clean, ensure_ascii=False)


def _redact_strings(value: Any) -> Any:
    """Redact every string in a JSON value."""
    if isinstance(value, dict):
        return {key: _redact_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_strings(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _redact_line(line: str, rules: _Rules) -> str:
    """Replace each secret in one line."""
    if not (_SUSPECT.search(line) or _SUSPECT.search(line.lower())):
        return line
    spans = sorted(
        [*_shaped(line, rules), *_assigned(line, rules), *_random(line, rules), *_cards(line)]
    )
    parts: list[str] = []
    position = 0
    for start, end in spans:
        if start > position or not parts:
            parts += [line[position:start], MARK]
        position = max(position, end)
    return "".join([*parts, line[position:]])


def _shaped(line: str, rules: _Rules) -> Iterator[tuple[int, int]]:
    """Find secrets by shape, with runs of spaces shortened, on which some rules take cubic time."""
    cuts, removed = [], [0]
    for run in _SPARE_SPACES.finditer(line):
        cuts.append(run.start() - removed[-1])
        removed.append(removed[-1] + len(run[0]))
    for start, end in _shapes_in(_SPARE_SPACES.sub("", line), rules):
        yield start + removed[bisect_right(cuts, start)], end + removed[bisect_left(cuts, end)]


def _shapes_in(line: str, rules: _Rules) -> Iterator[tuple[int, int]]:
    """Find the secrets that a pattern knows by their shape."""
    for shape in rules.shapes:
        reached = 0
        for match in _matches(shape, line):
            if "secret" in shape.groupindex:
                if not line.startswith(MARK, match.start("secret")):
                    yield match.span("secret")
                continue
            found = match[0].strip(' \t\r=:"')
            if found.isalpha() and len(found) < 20:  # APPEARANCE is no Artifactory password.
                continue
            start = line.index(found, match.start())
            if (end := start + len(found.rstrip("."))) > reached:
                # Some rules stop short of the end, such as before a JSON Web Token's signature.
                rest = _TOKEN_REST.match(line, end)
                reached = rest.end() if rest else end
            yield start, reached


def _matches(shape: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    """Match in overlapping windows, since several rules take quadratic time on a long line."""
    for start in range(0, max(len(line) - _WINDOW // 2, 1), _WINDOW // 2):
        yield from shape.finditer(line, start, start + _WINDOW)


def _assigned(line: str, rules: _Rules) -> Iterator[tuple[int, int]]:
    """Find values given to a name such as `password`, unless they are prose or a reference."""
    for match in rules.assignment.finditer(line):
        group = "quoted" if match["quote"] else "bare"
        value = match[group] if match["quote"] else match[group].rstrip(".,;:)]}")
        if len(value) < 4 or _REFERENCE.match(value):
            continue
        wordlike = not value.isascii() or not _SPELLED_OUT.sub("", value).strip("_- |")
        if match["weak"]:
            secret = len(value) >= 12 and not wordlike and not value.isdigit()
        else:
            in_capitals = match["sign"] == "=" and match["name"].isupper()
            quoted = bool(match["quote"]) and match["sign"] != " is "
            secret = not wordlike or in_capitals or quoted
        if secret:
            yield match.start(group), match.start(group) + len(value)


def _cards(line: str) -> Iterator[tuple[int, int]]:
    """Find payment card numbers, by their shape and their Luhn check digit."""
    for match in _CARD.finditer(line):
        digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
        doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
        if (sum(digits[::2]) + sum(doubled)) % 10 == 0:
            yield match.span()


def _random(line: str, rules: _Rules) -> Iterator[tuple[int, int]]:
    """Find random base64. Hex is left alone, since commit ids and checksums are everywhere."""
    for match in _TOKEN.finditer(line):
        token = match[0]
        in_words = sum(map(len, re.findall(r"[a-z]{4,}|[A-Z]{3,}(?=[_/-]|$)", token)))
        if in_words * 2 < len(token) and (
            rules.entropy.calculate_shannon_entropy(token) > rules.entropy.entropy_limit
        ):
            yield match.span()


@cache
def _rules() -> _Rules:
    """Compile detect-secrets' patterns and skillman's own, once."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
    from detect_secrets.plugins.keyword import DENYLIST

    # An address is no secret; the other two are matched whole by the patterns above.
    left_out = ("Public IP (ipv4)", "Private Key", "Basic Auth Credentials")
    plugins: dict[str, Any] = get_mapping_from_secret_type_to_class()
    shapes = [
        pattern
        for kind, plugin in plugins.items()
        if kind not in left_out
        for pattern in getattr(plugin, "denylist", ())
    ]
    names = "|".join(DENYLIST).replace("_?", "[_ -]?")
    assignment = re.compile(
        rf"(?P<name>(?:{names}|passphrase|(?P<weak>token|[_-]key|credential))\w{{0,30}})"
        r"""\\?["'`*\]]{0,3}(?P<sign> is | *(?::=|=>|[:=]) *| (?=[\w-]*\d)(?=[\w-]*[a-z]))"""
        r"""(?:\*\* )?(?:\\?(?P<quote>["'`])(?P<quoted>.{0,500}?)\\?(?P=quote)"""
        r"""|(?P<bare>[^\s"'`\\]+))""",
        re.IGNORECASE,
    )
    return _Rules(
        shapes + list(map(re.compile, _MORE_SHAPES)), assignment, Base64HighEntropyString()
    )
