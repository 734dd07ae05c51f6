"""The model, for a pass that has to get on without it too."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from skillman._errors import SkillmanError
from skillman._model.asking import Question, ask
from skillman._model.clock import Clock
from skillman._model.conversation import estimate_tokens
from skillman._model.errors import LimitReachedError, PassingError
from skillman._model.redaction import redact
from skillman._model.session import Session, open_session
from skillman._model.settings import Settings

T = TypeVar("T")


class Adviser:
    """Raises SkillmanError for each question that it cannot put, saying why.

    Once the server is down or the money is spent, it is `interrupted` and asks nothing more.
    """

    def __init__(self, session: Session | SkillmanError) -> None:
        self._session = session
        self.run = session.run.id if isinstance(session, Session) else None
        self.interrupted = False

    @property
    def session(self) -> Session:
        if isinstance(self._session, SkillmanError):
            raise self._session
        return self._session

    @property
    def room(self) -> int:
        """How many tokens of text a reply can hold, after JSON's escapes."""
        return self.session.endpoint.max_output * 3 // 4

    def require_rewritable(self, texts: Iterable[str]) -> None:
        room, whole = self.room, "\n".join(texts)
        if estimate_tokens(whole) > room:
            message = "It is too long for the model to write out."
            raise SkillmanError(message, "Raise model.max_output.")
        if redact(whole) != whole:
            message = "It seems to hold a secret, so no model may rewrite it."
            raise SkillmanError(message, "Move the secret out.")

    def ask(self, question: Question[T]) -> T:
        session = self.session
        try:
            return ask(session, question)
        except (LimitReachedError, PassingError) as error:
            self._session, self.interrupted = error, True
            raise


@contextmanager
def consulting(
    settings: Settings, state: Path, purpose: str, clock: Clock, dry_run: bool
) -> Iterator[Adviser]:
    with ExitStack() as stack:
        session: Session | SkillmanError = SkillmanError("A dry run asks no model.")
        try:
            if not dry_run:
                session = stack.enter_context(open_session(settings, state, purpose, clock=clock))
        except SkillmanError as error:
            session = error
        yield Adviser(session)
