"""Risky text in a file: hidden characters, a download that is run, a secret.

Every byte of an install passes through here, so each search starts from a literal or a mask that
the interpreter finds at the speed of C, and no pattern can look further than a fixed distance.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from skillman._skill.tree import decode, encode


class Finding(NamedTuple):
    """`evidence` tells one finding from another, and is never shown. `offset` is in bytes."""

    offset: int
    evidence: bytes
    what: str


_MAYBE_HIDDEN = {
    b"\x1b": re.compile(rb"\x1b"),
    b"\x08": re.compile(rb"\x08"),
    b"\xe2": re.compile(rb"\xe2(?:\x80[\x8b-\x8f\xaa-\xae]|\x81[\xa0-\xaf])"),
    b"\xe3": re.compile(rb"\xe3\x85\xa4"),
    b"\xef": re.compile(rb"\xef(?:\xbb\xbf|\xbe\xa0|\xb8[\x80-\x8f]\xef\xb8)"),
    b"\xf3": re.compile(rb"\xf3\xa0"),
}
_INVISIBLE_RUN = re.compile(
    "[\x08\x1b\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\U000e0000-\U000e01ef]+"
)
_SPELLING = re.compile("[\ufe0e\ufe0f]?[\u200b-\u200f\u2060]|[\U000e0100-\U000e01ef]")
_VARIATION = re.compile("[\ufe00-\ufe0f]")
_FLAG_TAGS = re.compile("\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f")

_SHELL = (
    rb"(?:[\w/]{0,20}/)?(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|iex|invoke-expression"
    rb"|(?:python[\d.]{0,4}|node|perl|ruby|php)(?! {1,9}(?:-[a-z]|[\w./]{1,99}\.\w)))"
)
_FETCH = rb"(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)"
_INTO_SHELL = re.compile(
    rb"\|(?<!\|\|)[\s\\]{0,40}+(?=[bdefiknprsz/])"
    rb"(?:(?:sudo|env|-\w{1,9}|\w{1,40}=\S{0,99}) {1,9}){0,5}" + _SHELL + rb"(?![\w-]|\.\w)",
    re.IGNORECASE,
)
_FETCHING = re.compile(rb"\b" + _FETCH + rb"(?:\.exe)? +[^|\s]", re.IGNORECASE)
_FETCH_INSIDE = re.compile(
    rb"\( ?(?:" + _FETCH + rb" |new-object (?:system\.)?net\.webclient)", re.IGNORECASE
)
_RUNNING = re.compile(
    rb"(?:(?:\b(?:" + _SHELL + rb"|eval|source)|(?<!\S)\.)(?: -\w+)* [\"']?[$<]"
    rb"|\b(?:iex|invoke-expression) ?\(?)\Z",
    re.IGNORECASE,
)
_LONGEST_COMMAND = 1000

_TOKEN_MASK = bytes(
    ord("x") if re.match(rb"[\w-]", bytes([byte])) else ord(" ") for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 20
_TOKENS = {
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82}",
    "a GitLab token": rb"glpat-[\w-]{20}",
    "an AWS access key": rb"(?:AKIA|ASIA)[A-Z2-7]{16}\b",
    "an Anthropic key": rb"sk-ant-[a-z]{3,5}\d\d-[\w-]{80}",
    "an OpenAI key": rb"sk-[\w-]{20,90}T3BlbkFJ[\w-]{20}",
    "a Slack token": rb"xox[abprs]-\d{8,14}-[\w-]{24,99}",
    "a Google API key": rb"AIza[\w-]{35}",
    "a Stripe key": rb"[sr]k_live_[A-Za-z0-9]{24}",
    "an npm token": rb"npm_[A-Za-z0-9]{36}",
}
_TOKEN = re.compile(b"|".join(b"(%b)" % shape for shape in _TOKENS.values()))
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----(?:\s|\\[rn]){1,40}([A-Za-z0-9+/]{60,76})")
_FEWEST_DISTINCT_BYTES = 11


def hidden_characters(data: bytes) -> Iterator[Finding]:
    """Yield each run of characters that an agent reads and a reviewer does not see."""
    start = 3 if data.startswith(b"\xef\xbb\xbf") else 0
    if not any(lead in data and found.search(data, start) for lead, found in _MAYBE_HIDDEN.items()):
        return
    text = decode(data[start:])
    position, offset = 0, start
    for match in _INVISIBLE_RUN.finditer(text):
        run, first, last = match[0], match.start(), match.end()
        before, after = text[max(first - 1, 0) : first], text[last : last + 1]
        if not _is_spelling(before, run, after):
            offset += len(encode(text[position:first]))
            position = first
            name = unicodedata.name(run[0], "a control character").lower()
            yield Finding(offset, encode(before + run + after), f"U+{ord(run[0]):04X}, {name}")


def _is_spelling(before: str, run: str, after: str) -> bool:
    """Return whether an emoji or a script such as Persian needs this run of invisible characters.

    `before` and `after` are the characters on either side of it.
    """
    if _VARIATION.fullmatch(run):
        return True
    # The flags of England, Scotland and Wales are a black flag followed by tags.
    if before == "\U0001f3f4" and _FLAG_TAGS.fullmatch(run):
        return True
    # Latin, Greek and Cyrillic, which lie below U+0590, need no joiners or direction marks.
    return bool(_SPELLING.fullmatch(run)) and any(
        neighbour >= "\u0590" and unicodedata.category(neighbour)[0] in "LMSC"
        for neighbour in before + after
    )


def downloads_run(data: bytes) -> Iterator[Finding]:
    """Yield each command that hands a download straight to an interpreter, as `curl | sh` does."""
    searched = 0
    for pipe in _INTO_SHELL.finditer(data):
        start = max(searched, pipe.start() - _LONGEST_COMMAND)
        searched = pipe.end()
        lead = data[start : pipe.start()].replace(b"\\\r\n", b"   ").replace(b"\\\n", b"  ")
        if fetch := _FETCHING.search(lead, lead.rfind(b"\n") + 1):
            command = lead[fetch.start() :] + pipe[0]
            yield Finding(start + fetch.start(), b" ".join(command.split()), "")
    for fetch in _FETCH_INSIDE.finditer(data):
        start = fetch.start()
        if _RUNNING.search(data, max(start - 40, 0), start):
            yield Finding(start, data[start : start + _LONGEST_COMMAND].split(b"\n")[0].strip(), "")


def secrets(data: bytes) -> Iterator[Finding]:
    """Yield each private key, and each token whose issuer gave it a shape that nothing else has."""
    mask = data.translate(_TOKEN_MASK) + b" "
    end = 0
    while (start := mask.find(_SHORTEST_TOKEN, end)) >= 0:
        end = mask.find(b" ", start)
        if (token := _TOKEN.match(data, start, end)) and not _is_placeholder(token[0]):
            yield Finding(start, token[0], list(_TOKENS)[(token.lastindex or 1) - 1])
    if b"PRIVATE KEY-----" in data:
        for key in _PRIVATE_KEY.finditer(data):
            if not _is_placeholder(key[1]):
                yield Finding(key.start(), data[key.start(1) : key.end() + 200], "a private key")


def _is_placeholder(token: bytes) -> bool:
    """Return whether a token is too repetitive to be real, or says that it is an example."""
    lowered = token.lower()
    return len(set(token)) < _FEWEST_DISTINCT_BYTES or any(
        word in lowered for word in (b"example", b"xxxxxx", b"your", b"abcdefg", b"1234567")
    )
