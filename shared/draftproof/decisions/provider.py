"""What a decision provider is, and which one the environment names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit

from draftproof import __version__
from draftproof.decisions.wire import Questions, Reply
from draftproof.errors import InputError


class Provider(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def calibrated(self) -> bool:
        """Whether the provider claims that its probabilities match how often it is right."""

    def prepare(self) -> None:
        """Do any slow set-up, such as a download. Called before a request's deadline starts."""

    def ask(self, state: object, questions: Questions, *, timeout: float, model: str | None = None) -> Reply:
        """Make one attempt within `timeout` seconds, or raise ProviderError. Safe to call from threads."""


@dataclass(frozen=True)
class Host:
    base_url: str
    model: str
    key_variable: str


HOSTS = {
    "typesafe": Host("https://api.typesafe.ai", "jev-latest", "TYPESAFE_API_KEY"),
    "openrouter": Host("https://openrouter.ai/api", "~typesafe/jev-latest", "OPENROUTER_API_KEY"),
}
EMBEDDED = "embedded"


@dataclass(frozen=True)
class Endpoint:
    """Where a System One provider is, and how to call it."""

    name: str
    base_url: str
    model: str
    api_key: str = field(repr=False)

    def __post_init__(self) -> None:
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InputError(f"{HOSTS[self.name].key_variable} holds characters that no API key has.")
        check_url(self.base_url, "The provider's base URL (TYPESAFE_BASE_URL)")

    @property
    def url(self) -> str:
        return self.base_url.rstrip("/") + "/v1/systemone"

    @property
    def headers(self) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {self.api_key}",
            "Content-Type": "application/json",
            # The provider's edge has refused the default agents of HTTP libraries.
            "User-Agent": f"draftproof/{__version__}",
        }


def check_url(url: str, name: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"{name} must be an http:// or https:// address, not {url!r}.")
    return url


def provider_name(env: Mapping[str, str]) -> str | None:
    """DECISION_PROVIDER. A key that happens to be in the environment is no request to use its host."""
    name = env.get("DECISION_PROVIDER", "").strip()
    if name and name not in (*HOSTS, EMBEDDED):
        raise InputError(f"DECISION_PROVIDER must be {', '.join(HOSTS)} or {EMBEDDED}, not {name!r}.")
    return name or None


def endpoint_from_env(name: str, env: Mapping[str, str]) -> Endpoint | None:
    """The named host as the environment sets it up, or None without its key."""
    host = HOSTS[name]
    if not (api_key := env.get(host.key_variable, "").strip()):
        return None
    return Endpoint(
        name=name,
        base_url=env.get("TYPESAFE_BASE_URL", "").strip() or host.base_url,
        model=env.get("DECISION_MODEL", "").strip() or host.model,
        api_key=api_key,
    )
