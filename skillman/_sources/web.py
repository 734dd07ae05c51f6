"""Downloading, with the user's proxies, certificates and `.netrc`, and within a limit."""

import netrc
import os
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.request import getproxies_environment

import httpx2

from skillman._credentials import without_credentials
from skillman._errors import DeniedError, FetchError, NotFoundError, SkillmanError
from skillman._git.command import Progress
from skillman._skill.limits import MIB, LimitError

_TIMEOUT_SECONDS = 30
_MOST_RETRIES = 3
_LONGEST_WAIT_SECONDS = 60


class Download(NamedTuple):
    """The bytes at a URL, and the URL that they came from after any redirects."""

    data: bytes
    url: str


class _TryLaterError(Exception):
    """The server is busy. `seconds` is how long it asks to be left alone, if it says."""

    def __init__(self, status: int, seconds: float | None) -> None:
        self.status = status
        self.seconds = seconds


class Web:
    """Downloads the files of the source at one URL. Use it in a `with` statement."""

    def __init__(self, source_url: str, progress: Progress | None) -> None:
        self._source_url = source_url
        self._progress = progress or (lambda line: None)
        self._logins, self._netrc_problem = _read_netrc()
        # Without this, a site of many skills would wait again for each of them.
        self._given_up: dict[bytes, tuple[str, str]] = {}
        with explaining_network_settings():
            self._client = httpx2.Client(
                # A digest is of the bytes as published.
                headers={"User-Agent": "skillman", "Accept-Encoding": "identity"},
                timeout=_TIMEOUT_SECONDS,
                follow_redirects=True,
                event_hooks={"request": [self._log_in], "response": [_refuse_downgrade]},
            )

    def __enter__(self) -> "Web":
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def get(self, url: str, most_bytes: int) -> Download:
        """Download a URL. A 404 raises NotFoundError, and a 401 or a 403 raises DeniedError."""
        try:
            return self._get_with_retries(httpx2.URL(url), most_bytes)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise FetchError(_failure(url, _reason(error)), network_hint(str(error))) from None
        except Exception as error:
            # httpx2 lets the errors of its SOCKS library through.
            if not type(error).__module__.startswith("socksio"):
                raise
            reason = "the proxy does not answer in SOCKS5"
            raise FetchError(_failure(url, reason), network_hint(reason)) from None
        finally:
            self._progress("")

    def _get_with_retries(self, url: httpx2.URL, most_bytes: int) -> Download:
        """Download a URL, and ask again after a wait while the server says that it is busy."""
        retries = 0
        while url.netloc not in self._given_up:
            try:
                return self._get_once(url, most_bytes)
            except httpx2.TimeoutException as error:
                self._given_up[url.netloc] = _reason(error), network_hint(str(error))
            except _TryLaterError as busy:
                seconds = 2**retries if busy.seconds is None else busy.seconds
                if retries < _MOST_RETRIES and seconds <= _LONGEST_WAIT_SECONDS:
                    self._progress(f"{url.host} is busy; trying again in {seconds:.0f} s")
                    time.sleep(seconds)
                    retries += 1
                else:
                    when = f"in {busy.seconds:,.0f} seconds" if busy.seconds else "later"
                    hint = f"The server is busy. Try again {when}."
                    self._given_up[url.netloc] = f"HTTP {busy.status}", hint
        reason, hint = self._given_up[url.netloc]
        raise FetchError(_failure(str(url), reason), hint)

    def _get_once(self, url: httpx2.URL, most_bytes: int) -> Download:
        """Send one request, and stop reading its answer at the limit."""
        shown, body = without_credentials(str(url)), bytearray()
        with self._client.stream("GET", url) as response:
            self._require_success(response, shown)
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > most_bytes:
                    message = f"{shown} is over the limit of {most_bytes // MIB} MiB."
                    raise LimitError(message, "Download it yourself, and add the folder.")
                self._progress(f"{len(body) / MIB:.1f} MiB of {shown}")
            return Download(bytes(body), str(response.url))

    def _require_success(self, response: httpx2.Response, shown: str) -> None:
        """Raise the error that a response's status stands for, if any."""
        status = response.status_code
        message = _failure(shown, f"HTTP {status}")
        if status == 429 or (status == 503 and "retry-after" in response.headers):
            raise _TryLaterError(status, _seconds_to_wait(response.headers.get("retry-after", "")))
        if status in (401, 403):
            hint = self._netrc_problem or (
                "It is private, or its signature has expired. Put a login for "
                f"{response.url.host} in ~/.netrc, or give `add` or `update` a fresh address."
            )
            raise DeniedError(message, hint)
        if status in (404, 410):
            raise NotFoundError(message, "Check the address.")
        if not response.is_success:
            raise FetchError(message, network_hint(message))

    def _log_in(self, request: httpx2.Request) -> None:
        """Give a request its host's login from `.netrc`, unless it has credentials already."""
        login = self._logins.get(request.url.host)
        if login is None or "authorization" in request.headers:
            return
        # An index or a redirect can name any URL. Only the user may choose to go unencrypted.
        source = httpx2.URL(self._source_url)
        is_chosen = (request.url.scheme, request.url.netloc) == (source.scheme, source.netloc)
        if request.url.scheme == "https" or is_chosen:
            request.headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"


@contextmanager
def explaining_network_settings() -> Iterator[None]:
    """Turn a failure to make an HTTP client into an error that names the variable at fault."""
    try:
        yield
    except OSError as error:
        if not (path := os.environ.get("SSL_CERT_FILE")):
            raise
        problem = "holds no PEM certificate" if os.path.isfile(path) else "is not a file"
        if isinstance(error, PermissionError):
            problem = "cannot be read"
        message = f"SSL_CERT_FILE names {path}, which {problem}."
        raise SkillmanError(message, "Point it at a file of certificates, or unset it.") from None
    except ImportError:
        message = f"A SOCKS proxy is set ({_proxy_variables()}), and `socksio` is not installed."
        raise SkillmanError(message, "Install skillman again, with its dependencies.") from None
    except (ValueError, httpx2.InvalidURL):
        # The error's own text may have the proxy's password.
        raise SkillmanError(
            f"The proxy settings cannot be used: {_proxy_variables()}.",
            "A proxy is http://, https://, socks5:// or socks5h://, then HOST:PORT.",
        ) from None


def network_hint(reason: str) -> str:
    """Return the next step after a failure on the network, by git or by a download."""
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        return "If you trust the server's authority, name its certificate in SSL_CERT_FILE."
    suspects = "the address and the network"
    if getproxies_environment().keys() & {"http", "https", "all"}:
        suspects = f"the address, the network and the proxy ({_proxy_variables()})"
    return f"Check {suspects}. `merge-upstream --no-fetch` works offline."


def _proxy_variables() -> str:
    """Return the names of the proxy variables that are set. Their values may hold passwords."""
    known = ("all_proxy", "http_proxy", "https_proxy", "no_proxy")
    names = [name for name, value in os.environ.items() if value and name.lower() in known]
    return ", ".join(sorted(names)) or "the system's"


def _read_netrc() -> tuple[dict[str, str], str]:
    """Return each host's `user:password` from the user's `.netrc`, and what is wrong with it.

    The `default` entry is left out, since it would go to whatever host a site names.
    """
    path = os.path.expanduser(os.environ.get("NETRC") or "~/.netrc")
    try:
        hosts = netrc.netrc(path).hosts
    except FileNotFoundError:
        return {}, ""
    except netrc.NetrcParseError as error:
        # The error's own text quotes the file.
        return {}, f"{path} was not used: it has a mistake near line {error.lineno}."
    except (OSError, UnicodeError):
        return {}, f"{path} was not used: it cannot be read as text."
    hosts.pop("default", None)
    return {host.lower(): f"{user}:{password}" for host, (user, _, password) in hosts.items()}, ""


def _seconds_to_wait(retry_after: str) -> float | None:
    """Return the wait that a Retry-After header gives, as a number of seconds or as a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    if date is None or date[0] > 9999:
        return None
    return max(0, mktime_tz(date) - time.time())


def _refuse_downgrade(response: httpx2.Response) -> None:
    """Raise an error for a redirect from HTTPS to plain HTTP."""
    is_plain = response.headers.get("location", "").strip().lower().startswith("http:")
    if response.is_redirect and response.url.scheme == "https" and is_plain:
        raise httpx2.HTTPError("it redirects from HTTPS to plain HTTP")


def _reason(error: Exception) -> str:
    """Return an error's text as a clause."""
    return str(error).rstrip(".") or type(error).__name__


def _failure(url: str, reason: str) -> str:
    """Return the message for a download that failed."""
    return f"{without_credentials(url)} cannot be fetched: {reason}."
