"""Why a model gave no answer."""

from skillman._errors import SkillmanError


class ModelError(SkillmanError):
    """The model gave no usable answer. `billed` is whether the work may have been done."""

    def __init__(self, message: str, hint: str = "", *, billed: bool = False) -> None:
        super().__init__(message, hint)
        self.billed = billed


class LimitReachedError(ModelError):
    """The daily cap or the spending limit stopped a request before it was sent."""


class ToolsRefusedError(ModelError):
    """The server takes no tool calls."""


class RefusedError(ModelError):
    """The model would not answer. Asking again would only cost more."""


class PassingError(ModelError):
    """A rate limit or a server's trouble. `wait` is the pause that the server asks for.

    One that takes hours to pass, such as a subscription's limit, is not tried `again` in this run.
    """

    def __init__(
        self, message: str, *, wait: float | None = None, billed: bool = False, again: bool = True
    ) -> None:
        hint = "Check that the server is up, and try again later." if again else "Try again later."
        super().__init__(message, hint, billed=billed)
        self.wait = wait
        self.again = again
