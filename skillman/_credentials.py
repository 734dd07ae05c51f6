"""Taking credentials out of URLs, before they are stored or printed."""

import re

# Over SSH the user's name is no secret, and is needed. Elsewhere it may be the token itself.
_WEB_USER = re.compile(r"(?i)\b((?:https?|ftps?)://)(?:[^/\s]*|[^/\s:@]+:(?!\d*/)[^\s']*)@")
_PASSWORD = re.compile(r"(://[^/\s:@]*|(?<![\w:/.-])[\w.-]+):[^/\s]*@(?=[\w.-]+[:/])")
_QUERY = re.compile(r"(?i)\b(https?://[^\s?']*)\?([^\s'#]*[^\s'#.:,])")

_CREDENTIAL = re.compile(
    r"""
      .*(?:auth|credential|hmac|jwt|key|pass|pwd|secret|session|sig|ticket|token).*
    | code | sas | t | tk
    # The rest of a signature, at Amazon, Google and Azure.
    | x-(?:amz|goog|ms)-.* | exp | expires | policy | googleaccessid | s[eprstv] | s[kp][a-z]{1,3}
    """,
    re.IGNORECASE | re.VERBOSE,
)
_VERSION = re.compile(r"at|branch|commit|path|ref|rev|revision|sha|tag|version", re.IGNORECASE)
_OPAQUE = re.compile(r"[A-Za-z0-9_%+=-]{20}")


def without_credentials(text: str) -> str:
    """Return a text whose URLs have no password, token or signature."""
    text = _WEB_USER.sub(r"\1", text)
    text = _PASSWORD.sub(r"\1@", text)
    return _QUERY.sub(_without_secret_parameters, text)


def _without_secret_parameters(url: re.Match[str]) -> str:
    kept = [parameter for parameter in url[2].split("&") if not _is_secret(parameter)]
    return f"{url[1]}?{'&'.join(kept)}" if kept else url[1]


def _is_secret(parameter: str) -> bool:
    """Return whether a query's NAME=VALUE is named like a credential, or looks like one."""
    name, has_value, value = parameter.partition("=")
    if not has_value or _CREDENTIAL.fullmatch(name):
        return True
    return not _VERSION.fullmatch(name) and bool(_OPAQUE.search(value))
