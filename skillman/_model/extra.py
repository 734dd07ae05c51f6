"""The optional `model` extra, which has the providers' client libraries."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillman._errors import SkillmanError


@contextmanager
def model_extra(purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that says how to install the extra."""
    try:
        yield
    except ImportError as error:
        raise SkillmanError(
            f"{purpose} needs skillman's `model` extra, which is not installed ({error}).",
            'In a clone of skillman, run: pip install ".[model]"',
        ) from None
