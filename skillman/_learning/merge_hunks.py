"""Asking a model the questions that no rule settled, for `merge-upstream --model`."""

from dataclasses import dataclass
from pathlib import Path

from skillman._files.layout import Place
from skillman._learning import prompts
from skillman._merge.values import Answer, Conflict, Suggestion
from skillman._model.asking import Question, ask
from skillman._model.errors import LimitReachedError, ModelError, PassingError
from skillman._model.fitting import TooLongError
from skillman._model.redaction import redact
from skillman._model.session import open_session
from skillman._model.settings import load_settings
from skillman._skill.notice import Notice

_MOST_COMMITS = 5


@dataclass(frozen=True)
class MergedHunk:
    """`text` replaces the lines. Leave it empty if the edits are not compatible."""

    compatible: bool
    text: str


class ModelArbiter:
    """An `Arbiter` that suggests an answer to each hunk. `notices` says what it did."""

    def __init__(self, place: Place) -> None:
        self._settings = load_settings(Path(place.root))
        self._state = Path(place.state)
        self._answers: dict[Conflict, Answer] = {}
        self._stopped = False
        self.notices: list[Notice] = []
        # A missing model is an error before anything is merged, not a reason for conflicts.
        with open_session(self._settings, self._state, "merge"):
            pass

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer:
        if conflict not in self._answers and not self._stopped:
            self._answers[conflict] = self._resolve(conflict)
        return self._answers.get(conflict)

    def choose_file(self, path: str, reason: str) -> None:
        """Whose file to drop is not a model's to say."""

    def _resolve(self, conflict: Conflict) -> Answer:
        sides = {"original": conflict.base, "fork": conflict.ours, "upstream": conflict.theirs}
        if any(redact(text) != text for text in sides.values()):
            return self._leave(conflict, "it seems to hold a secret, so it was not sent")
        context = {"section": [conflict.section], "commits": conflict.commits[:_MOST_COMMITS]}
        parts = {name: "\n".join(lines) + "\n" for name, lines in context.items() if any(lines)}
        prompt = "\n".join(f"<{name}>\n{text}</{name}>" for name, text in (parts | sides).items())
        try:
            with open_session(self._settings, self._state, "merge") as session:
                answer = ask(session, Question("hunk", prompts.MERGE_HUNK, prompt, MergedHunk))
        except (ModelError, TooLongError) as error:
            self._stopped = isinstance(error, LimitReachedError | PassingError)
            return self._leave(conflict, error.message)
        if not answer.compatible:
            return self._leave(conflict, "the edits seem to contradict")
        message = f"the model suggested an answer for {_start(conflict)!r}"
        self.notices.append(Notice("note", "model-suggested", message))
        return Suggestion(answer.text)

    def _leave(self, conflict: Conflict, why: str) -> Answer:
        message = f"the model left {_start(conflict)!r}: {why}"
        self.notices.append(Notice("note", "model-left", message))
        return None


def _start(conflict: Conflict) -> str:
    return (conflict.ours or conflict.theirs).strip().partition("\n")[0][:60]
