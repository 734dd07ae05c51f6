"""A turn of any length, cut down to a number of tokens as it streams by, and redacted."""

from collections import deque
from dataclasses import replace

from skillman._learning.rules.turns import Speaker, Utterance
from skillman._model.conversation import estimate_tokens, shorten
from skillman._model.redaction import redact

GAP = Utterance("result", "[... steps left out ...]", "gap")

# An entry's most tokens, in parts of the turn's.
_SHARES: dict[Speaker, int] = {"person": 3, "agent": 6, "call": 20, "result": 20}
_LEAST_TOKENS = 40
_LABEL_TOKENS = 10
# Text is redacted with this many characters to spare, so that no secret is cut in two first.
_MARGIN = 4000


class AbridgedTurn:
    """Keeps how a turn began and how it ended: the request, and what worked in the end."""

    def __init__(self, tokens: int) -> None:
        self._tokens = tokens
        self._head: list[Utterance] = []
        self._tail: deque[tuple[Utterance, int]] = deque()
        self._used = 0
        self._cut = False

    def add(self, entry: Utterance) -> None:
        """Add the turn's next entry, and drop entries from its middle if it has grown too long."""
        most = self._most(entry)
        reach = most * 4 + _MARGIN
        if len(entry.text) > 2 * reach:
            entry = replace(entry, text=f"{entry.text[:reach]}\n{entry.text[-reach:]}")
        size = min(most, estimate_tokens(entry.text[: most * 4])) + _LABEL_TOKENS
        self._used += size
        if not self._tail and (not self._head or self._used <= self._tokens // 2):
            self._head.append(entry)
            return
        self._tail.append((entry, size))
        while self._used > self._tokens and len(self._tail) > 1:
            self._used -= self._tail.popleft()[1]
            self._cut = True

    def entries(self) -> list[Utterance]:
        """Return the entries that were kept, each redacted and cut to its share of the tokens."""
        gap = [GAP] if self._cut else []
        kept = [*self._head, *gap, *(entry for entry, _ in self._tail)]
        return [
            replace(entry, text=shorten(redact(entry.text), self._most(entry))) for entry in kept
        ]

    def _most(self, entry: Utterance) -> int:
        return max(_LEAST_TOKENS, self._tokens // _SHARES[entry.speaker])
