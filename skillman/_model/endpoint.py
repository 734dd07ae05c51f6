"""From the user's choice of model to its address, key, window and prices."""

import os
import shutil
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from skillman._errors import SkillmanError
from skillman._model.extra import model_extra
from skillman._model.fitting import default_budget
from skillman._model.settings import ModelChoice

ASSUMED_WINDOW = 32_768
AGENT_WINDOW = 200_000
LONGEST_REPLY = 16_000

_OWN_SERVERS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
# An agent chooses its own model, so these are on the dear side.
_AGENT_PRICES = {"claude": (10.0, 50.0), "codex": (5.0, 30.0)}


@dataclass(frozen=True)
class Usage:
    """Tokens. `sent` includes those that were read from or written to the server's cache."""

    sent: int = 0
    received: int = 0
    cache_read: int = 0
    cache_written: int = 0


@dataclass(frozen=True)
class Endpoint:
    """For an agent, `url` is the path of its program."""

    provider: str
    model: str
    url: str
    key: str = field(repr=False)
    window: int
    budget: int
    max_output: int
    prices: tuple[float, float] | None
    """Dollars a million tokens, sent and received. None for the published prices."""
    priced_by_user: bool
    effort: str | None

    @property
    def is_providers_own(self) -> bool:
        return self.url == _OWN_SERVERS.get(self.provider)

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    def cost(self, usage: Usage) -> float:
        if self.prices:
            return (usage.sent * self.prices[0] + usage.received * self.prices[1]) / 1e6
        return float(_published(self.provider, self.model, usage).total_price)

    def worst_cost(self, request_bytes: int) -> float:
        """Return the most that a request of this size could cost.

        No token is under a byte, and writing to the cache is the dearest way to send one.
        """
        sent = min(request_bytes, self.window)
        return self.cost(Usage(sent, self.max_output, cache_written=sent))


class Limits(NamedTuple):
    """A model's context window, its largest request and its longest reply, in tokens."""

    window: int
    budget: int
    max_output: int


def limits_of(choice: ModelChoice) -> Limits:
    """Return a model's limits: as the user set them, or else as published or assumed."""
    listed = _listing(choice)
    assumed = AGENT_WINDOW if choice.agent else ASSUMED_WINDOW
    window = choice.window or (listed and listed.model.context_window) or assumed
    budget = choice.budget or default_budget(window)
    max_output = choice.max_output or min(LONGEST_REPLY, window // 5)
    return Limits(window, budget, max_output)


def endpoint_of(choice: ModelChoice) -> Endpoint:
    """Work out how to reach the chosen model. Raise an error if a needed setting is missing."""
    if not choice.name:
        raise SkillmanError(
            "No model is set.",
            "Run `skillman learn --setup`, or `skillman config set model.name PROVIDER:NAME`, or "
            "set SKILLMAN_MODEL. For a local server, also set model.base_url or SKILLMAN_BASE_URL.",
        )
    provider, _, model = choice.name.partition(":")
    if choice.agent:
        url, key = _program(choice.agent), ""
    else:
        url = (choice.base_url or _OWN_SERVERS[provider]).rstrip("/")
        if provider == "anthropic":
            url = url.removesuffix("/v1")  # Its client adds that.
        key = _key(choice, provider, url)
    limits = limits_of(choice)
    return Endpoint(
        provider=provider,
        model=model,
        url=url,
        key=key,
        window=limits.window,
        budget=limits.budget,
        max_output=limits.max_output,
        prices=_prices(choice, url),
        priced_by_user=choice.input_price is not None,
        effort=None if choice.effort == "default" else choice.effort,
    )


def _program(agent: str) -> str:
    """Return the absolute path of an agent's program, which must be on the PATH."""
    if not (path := shutil.which(agent)):
        raise SkillmanError(
            f"The model is agent:{agent}, and `{agent}` is not on the PATH.",
            "Install it, or choose another model with `skillman learn --setup --model NAME`.",
        )
    return os.path.abspath(path)


def _key(choice: ModelChoice, provider: str, url: str) -> str:
    """Return the API key for a server, from the environment or from the key file."""
    key = os.environ.get("SKILLMAN_API_KEY", "").strip()
    if not key and choice.key_file:
        try:
            key = Path(choice.key_file).expanduser().read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise SkillmanError(
                f"The key file cannot be read: {error}.", "Correct model.key_file."
            ) from None
    variable = f"{provider.upper()}_API_KEY"
    # A provider's own key goes to that provider alone.
    if not key and url == _OWN_SERVERS[provider]:
        key = os.environ.get(variable, "").strip()
        if not key:
            raise SkillmanError(
                f"There is no API key for {choice.name}.",
                f"Set {variable}, SKILLMAN_API_KEY or model.key_file. For a local server, set "
                "model.base_url or SKILLMAN_BASE_URL instead.",
            )
    if not (key.isascii() and key.isprintable()):
        raise SkillmanError("The API key is not one line of ASCII.", "Give the key and no more.")
    return key or "none"


def _prices(choice: ModelChoice, url: str) -> tuple[float, float] | None:
    """Return the dollars a million tokens sent and received, or None to use published prices."""
    if choice.input_price is not None and choice.output_price is not None:
        return choice.input_price, choice.output_price
    if choice.input_price is None and choice.output_price is None:
        if choice.agent:
            return _AGENT_PRICES[choice.agent]
        if _listing(choice):
            return None
        if is_loopback(url):
            return 0.0, 0.0
    raise SkillmanError(
        f"The price of {choice.name} is not known, so the spending limit could not hold.",
        "Set both model.input_price and model.output_price (US dollars a million tokens; 0 for "
        "a free model) with `skillman config set`.",
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _listing(choice: ModelChoice) -> Any:
    """Return a model's entry in the published price list, or None if it has none."""
    if not choice.name or choice.agent:
        return None
    provider, _, model = choice.name.partition(":")
    try:
        return _published(provider, model, Usage())
    except LookupError:
        return None


def _published(provider: str, model: str, usage: Usage) -> Any:
    """Price some usage by the list that ships inside genai-prices. Nothing is fetched."""
    with model_extra("Asking a model through its API"):
        import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.sent,
        output_tokens=usage.received,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_written,
    )
    return genai_prices.calc_price(tokens, model, provider_id=provider)
