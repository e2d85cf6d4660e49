"""The deployment's provider, as the evaluation runner calls it."""

from dataclasses import replace

from draftproof.decisions.provider import Endpoint
from draftproof.errors import ApiError, InputError
from draftproof.services import Services
from draftproof_eval.sources import Source


def source_of(services: Services, model: str | None) -> Source:
    provider = services.provider
    if provider is None:
        raise ApiError("DECISION_NOT_CONFIGURED", "No decision provider is configured.")
    if isinstance(endpoint := getattr(provider, "endpoint", None), Endpoint):
        return replace(endpoint, model=model or endpoint.model)
    if model not in (None, provider.model):
        raise InputError(f"This service has one model, {provider.model}. Leave out the model.")
    return provider
