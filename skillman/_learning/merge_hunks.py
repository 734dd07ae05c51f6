"""Asking a model about the hunks that no rule settled, for `merge-upstream --model`."""

from dataclasses import dataclass
from pathlib import Path

from skillman._learning import prompts
from skillman._learning.model.asking import Question, ask
from skillman._learning.model.errors import LimitReachedError, ModelError, PassingError
from skillman._learning.model.session import open_session
from skillman._learning.redaction import redact
from skillman._learning.rules.fitting import TooLongError
from skillman._learning.rules.hunk_check import hunk_faults
from skillman._learning.settings import load_settings
from skillman._rules.merge.values import Conflict, Resolution
from skillman._rules.notice import Notice
from skillman._storage.layout import Place

RULE = "model"


@dataclass(frozen=True)
class MergedHunk:
    """`text` replaces the lines. Leave it empty if the edits are not compatible."""

    compatible: bool
    text: str


class ModelArbiter:
    """An `Arbiter`: it sees one hunk, and can replace only that. `notices` says what it left."""

    def __init__(self, place: Place) -> None:
        self._settings = load_settings(Path(place.root))
        self._state = Path(place.state)
        self._answers: dict[Conflict, Resolution | None] = {}
        self._stopped = False
        self.notices: list[Notice] = []
        # A missing model is an error before anything is merged, not a reason for conflicts.
        with open_session(self._settings, self._state, "merge"):
            pass

    def settle_hunk(self, path: str, conflict: Conflict) -> Resolution | None:
        if conflict not in self._answers and not self._stopped:
            self._answers[conflict] = self._resolve(conflict)
        return self._answers.get(conflict)

    def choose_file(self, path: str, reason: str) -> None:
        """Whose file to drop is not a model's to say."""

    def _resolve(self, conflict: Conflict) -> Resolution | None:
        sides = {"original": conflict.base, "edit-1": conflict.ours, "edit-2": conflict.theirs}
        prompt = "\n".join(f"<{name}>\n{text}</{name}>" for name, text in sides.items())

        def objection(answer: MergedHunk) -> str:
            return "; ".join(hunk_faults(conflict, answer.text)[:5]) if answer.compatible else ""

        why = "it seems to hold a secret, so it was not sent"
        if redact(prompt) == prompt:
            question = Question("hunk", prompts.MERGE_HUNK, prompt, MergedHunk, check=objection)
            try:
                with open_session(self._settings, self._state, "merge") as session:
                    answer = ask(session, question)
            except (ModelError, TooLongError) as error:
                self._stopped = isinstance(error, LimitReachedError | PassingError)
                why = error.message
            else:
                why = objection(answer) if answer.compatible else "the edits seem to contradict"
                if not why:
                    return Resolution(answer.text, RULE)
        start = (conflict.ours or conflict.theirs).strip().partition("\n")[0][:60]
        self.notices.append(Notice("note", "model-left", f"the model left {start!r}: {why}"))
        return None
