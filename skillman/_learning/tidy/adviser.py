"""The model, for a pass that has to get on without it too."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from skillman._errors import SkillmanError
from skillman._model.asking import Question, ask
from skillman._model.clock import Clock
from skillman._model.errors import LimitReachedError, PassingError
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
        """The open session. Without one, this raises the reason."""
        if isinstance(self._session, SkillmanError):
            raise self._session
        return self._session

    def ask(self, question: Question[T]) -> T:
        """Return the model's answer."""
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
    """Yield an adviser, also when there is no model to ask."""
    with ExitStack() as stack:
        session: Session | SkillmanError = SkillmanError("A dry run asks no model.")
        try:
            if not dry_run:
                session = stack.enter_context(open_session(settings, state, purpose, clock=clock))
        except SkillmanError as error:
            session = error
        yield Adviser(session)
