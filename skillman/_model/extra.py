"""The optional `model` extra, which has the providers' client libraries."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillman._errors import SkillmanError


@contextmanager
def model_extra(purpose: str) -> Iterator[None]:
    """Around imports that a plain install lacks."""
    try:
        yield
    except ImportError as error:
        raise SkillmanError(
            f"{purpose} needs skillman's `model` extra, which is not installed ({error}).",
            'In a clone of skillman, run: pip install ".[model]"',
        ) from None
