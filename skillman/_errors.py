"""The errors that a caller can act on."""

import errno
from collections.abc import Iterable

from skillman._credentials import without_credentials


class SkillmanError(Exception):
    """The work could not be done. `message` says why, and `hint` what to do next."""

    def __init__(self, message: str, hint: str = "") -> None:
        # Any message may repeat an address as it was typed.
        self.message = without_credentials(message)
        self.hint = without_credentials(hint)
        super().__init__(self.message)


class BusyError(SkillmanError):
    """Someone else is changing the library. Nothing was written, and trying again is safe."""


class NotFoundError(SkillmanError):
    """There is no such library, skill, source or operation."""


class FetchError(SkillmanError):
    """A server could not be reached, or did not give what it was asked for."""


class DeniedError(FetchError):
    """A server wants credentials, or does not accept those that it was given."""


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> NotFoundError:
    """Return the error for a mistyped name, with the nearest known name as its hint."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1)
    suggestion = f"Did you mean '{nearest[0]}'?" if nearest else hint
    return NotFoundError(f"There is no {kind} named '{name}'.", suggestion)


def explained(error: OSError) -> SkillmanError:
    """Return an error of the system as one with a next step."""
    if "No usable temporary directory" in str(error):
        # Python has tried to write in each, and does not say why it could not.
        message = "No space left in any temporary folder, or none can be written to."
        return SkillmanError(
            message, "Free some space or set TMPDIR, and try again. Nothing is lost."
        )
    where = f"{error.filename}: " if isinstance(error.filename, str) else ""
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
    remedy = "Free some space" if is_full else "Mend that"
    return SkillmanError(
        f"{where}{error.strerror or error}.", f"{remedy} and try again. Nothing is lost."
    )
