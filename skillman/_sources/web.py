"""Downloading, with the user's proxies and certificates, and within a limit."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from skillman._credentials import without_credentials
from skillman._errors import NotFoundError, SkillmanError
from skillman._git.command import Progress
from skillman._skill.limits import MIB, LimitError

_PATIENCE_SECONDS = 30
_OFFLINE = "Check the address and the network. `merge-upstream --no-fetch` works offline."


class Web:
    def __init__(self, client: httpx2.Client, progress: Progress | None) -> None:
        self._client = client
        self._progress = progress or (lambda _: None)

    def get(self, url: str, most_bytes: int) -> tuple[bytes, str]:
        """What is at a URL, and the URL that it came from in the end."""
        shown, body = without_credentials(url), bytearray()
        try:
            with self._client.stream("GET", url) as response:
                _require_success(response, shown)
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > most_bytes:
                        message = f"{shown} is over the limit of {most_bytes // MIB} MiB."
                        raise LimitError(message, "Download it yourself, and add the folder.")
                    self._progress(f"{len(body) / MIB:.1f} MiB of {shown}")
                return bytes(body), str(response.url)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            reason = without_credentials(str(error)).rstrip(".") or type(error).__name__
            raise SkillmanError(f"{shown} cannot be fetched: {reason}.", _OFFLINE) from None
        finally:
            self._progress("")


@contextmanager
def opened_web(progress: Progress | None) -> Iterator[Web]:
    with httpx2.Client(
        # A digest is of the bytes as published.
        headers={"User-Agent": "skillman", "Accept-Encoding": "identity"},
        timeout=_PATIENCE_SECONDS,
        follow_redirects=True,
        event_hooks={"response": [_refuse_downgrade]},
    ) as client:
        yield Web(client, progress)


def _refuse_downgrade(response: httpx2.Response) -> None:
    is_plain = response.headers.get("location", "").strip().lower().startswith("http:")
    if response.is_redirect and response.url.scheme == "https" and is_plain:
        raise httpx2.HTTPError("it redirects from HTTPS to plain HTTP")


def _require_success(response: httpx2.Response, shown: str) -> None:
    message = f"{shown} cannot be fetched: HTTP {response.status_code}."
    if response.status_code in (401, 403):
        raise SkillmanError(message, "It is private. Download it yourself, and add the file.")
    if not response.is_success:
        raise (NotFoundError if response.status_code == 404 else SkillmanError)(message, _OFFLINE)
