"""Who answers the cases: a System One host, or a provider in this process."""

import os
from collections.abc import Mapping

from draftproof.decisions.provider import (
    EMBEDDED,
    HOSTS,
    Endpoint,
    Provider,
    endpoint_from_env,
    provider_name,
)
from draftproof.errors import InputError

Source = Endpoint | Provider


def choose_source(
    *,
    provider: str | None = None,
    api_key: str | None = None,
    base_url: str | None = None,
    model: str | None = None,
    need_key: bool = True,
    env: Mapping[str, str] = os.environ,
) -> Source:
    """What the arguments name, with the environment filling in the rest. TypeSafe, unless asked otherwise."""
    name = provider or (None if api_key else provider_name(env)) or "typesafe"
    if name == EMBEDDED:
        from draftproof.decisions.embedded import EmbeddedProvider

        embedded = EmbeddedProvider()
        if base_url or model not in (None, embedded.model):
            raise InputError("The embedded provider has one model and no address: leave both out.")
        return embedded
    if name not in HOSTS:
        raise InputError(f"The provider must be {', '.join(HOSTS)} or {EMBEDDED}, not {name!r}.")
    variable = HOSTS[name].key_variable
    given = {
        variable: api_key if need_key else "unused",
        "TYPESAFE_BASE_URL": base_url,
        "DECISION_MODEL": model,
    }
    if endpoint := endpoint_from_env(name, {**env, **{key: value for key, value in given.items() if value}}):
        return endpoint
    offers = [
        f" {host.key_variable} is used only with --provider {other}."
        for other, host in HOSTS.items()
        if other != name and env.get(host.key_variable, "").strip()
    ]
    raise InputError(
        f"{variable} is not set. Set it, or pass --provider embedded to use a small open model on this "
        f"machine, which needs no key.{''.join(offers)}"
    )
