"""Which URLs, hosts and packages came into a conversation with content from the network."""

import re

from skillman._learning.rules.commands import command_of
from skillman._learning.rules.turns import Utterance

_FETCHING_TOOL = re.compile(r"mcp__|\S*(?:fetch|web|browser|http)", re.IGNORECASE)
# A subagent's own calls are not in the transcript, so its task has to show where it looked.
_DELEGATED_RESEARCH = re.compile(r"(?is)(?:task|agent)\b.*?\b(?:web|online|internet|https?://)")
_FETCHING_COMMAND = re.compile(r"\b(?:curl|wget|gh|Invoke-WebRequest|Invoke-RestMethod)\s")
_WORD = re.compile(r"[\w@][\w@./-]*")
_HOST = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?:/.*)?")
_PACKAGE = re.compile(
    r"\b(?:(?:pip3?|pipx|uv|uv tool|npm|pnpm|yarn|bun|cargo|gem|go|brew|apt|apt-get|conda|poetry"
    r"|composer) (?:install|add|get|i|require)|npx|uvx)(?: -[\w-]+){0,5} ([\w@][\w@./-]*)"
)
_MOST_CHARACTERS = 200_000
_MOST_NAMES = 100_000


class Origins:
    """Follows a conversation before it is abridged. `fetched` has the names that a page brought."""

    def __init__(self) -> None:
        self.fetched: set[str] = set()
        self._known: set[str] = set()
        self._fetching: set[str] = set()

    def add(self, entry: Utterance) -> None:
        """Note the names in the next entry."""
        text = entry.text[:_MOST_CHARACTERS].casefold()
        if entry.speaker == "call" and _fetches(entry.text):
            self._fetching.add(entry.id)
        if entry.speaker == "result" and entry.id in self._fetching:
            self._fetching.remove(entry.id)
            names = set(filter(_HOST.fullmatch, words_of(text)))
            names.update(name.rstrip("./") for name in _PACKAGE.findall(text))
            self.fetched |= names - self._known
        elif entry.speaker == "person":
            # What the person names is their own choice, wherever they saw it.
            self._known |= words_of(text)
            self.fetched -= words_of(text)
        elif len(self._known) < _MOST_NAMES:
            self._known |= words_of(text)


def words_of(text: str) -> set[str]:
    """Return a text's words, among them each address without its scheme, and its host."""
    words = {word.rstrip("./") for word in _WORD.findall(text.casefold())}
    return words | {word.partition("/")[0] for word in words}


def _fetches(call: str) -> bool:
    """Return whether a tool call brings in content from the network."""
    if _FETCHING_TOOL.match(call) or _DELEGATED_RESEARCH.match(call):
        return True
    return bool(_FETCHING_COMMAND.search(command_of(call)))
