"""The governed call: the only way by which a draft reaches the provider."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from draftproof import jsontext
from draftproof.access.audit import audit_event
from draftproof.decisions import quota
from draftproof.decisions.estimate import Estimate, estimate
from draftproof.decisions.provider import EMBEDDED, Provider
from draftproof.decisions.wire import Answer, Fault, ProviderError, Questions, Reply, retry_wait
from draftproof.errors import ApiError
from draftproof.limits import Limits
from draftproof.models import Model
from draftproof.services import Call
from draftproof.settings.ai_decisions import AiDecisions
from draftproof.settings.rows import read_ai_decisions
from draftproof.storage.records import Write

_CODE_BY_FAULT = {
    Fault.BAD_KEY: "DECISION_AUTH",
    Fault.NO_CREDIT: "DECISION_UPSTREAM",
    Fault.BLOCKED: "DECISION_BLOCKED",
    Fault.REJECTED: "DECISION_VALIDATION",
    Fault.TOO_LONG: "DECISION_INPUT_TOO_LARGE",
    Fault.RATE_LIMITED: "DECISION_RATE_LIMITED",
    Fault.UNREACHABLE: "DECISION_UNAVAILABLE",
    Fault.TIMEOUT: "DECISION_TIMEOUT",
    Fault.UPSTREAM: "DECISION_UPSTREAM",
    Fault.MALFORMED: "DECISION_PARSE_FAILED",
}


class Usage(Model):
    input_tokens: int | None
    output_tokens: int | None


class Decision(Model):
    provider: str
    model: str
    calibrated: bool
    usage: Usage
    answers: dict[str, Answer]


@dataclass(frozen=True)
class Outcome:
    result: Decision | ApiError
    provider: str | None
    model: str | None
    latency_ms: int
    audit: Write
    """For the caller to store, together with whatever else it records."""


def decide(call: Call, state: object, questions: Questions) -> Decision:
    """A plain decision, which stores no run and so is in no pilot's figures."""
    setting = read_ai_decisions(call.store)
    outcome = governed_call(prepared(call) if setting.enabled else call, setting, state, questions)
    call.store.write(outcome.audit)
    if isinstance(outcome.result, ApiError):
        raise outcome.result
    return outcome.result


def prepared(call: Call) -> Call:
    """Let the provider do its slow set-up, and move the call's deadline by the time that took."""
    began = time.monotonic()
    try:
        if call.services.provider:
            call.services.provider.prepare()
    except ProviderError as error:
        raise ApiError("DECISION_UNAVAILABLE", str(error)) from error
    # Behind API Gateway the clock does not stop, so only a model on this machine gets the allowance.
    local = call.services.provider is not None and call.services.provider.name == EMBEDDED
    return replace(call, started=call.started + time.monotonic() - began) if local else call


def governed_call(
    call: Call,
    setting: AiDecisions,
    state: object,
    questions: Questions,
    *,
    model: str | None = None,
    still_wanted: Callable[[AiDecisions], bool] = lambda _: True,
) -> Outcome:
    """Pass the gates, then ask. `still_wanted` is put to a fresh setting before each retry and the reply."""
    began = time.monotonic()
    provider, limits = call.services.provider, call.services.limits
    size = estimate(state, questions)
    exchange = _Exchange(call, state, questions, model, still_wanted)
    result: Decision | ApiError
    reserved = 0
    try:
        provider = _pass_gates(provider, limits, setting, state, size)
        allowance = quota.Allowance.of(limits, setting)
        tokens = size.per_attempt * (limits.max_retries + 1)
        lease = quota.reserve(call.store, allowance, tokens, timedelta(milliseconds=limits.timeout_ms))
        reserved = tokens
        try:
            reply = exchange.ask(provider)
        finally:
            quota.settle(call.store, lease, size.charge(exchange.attempts, exchange.reply) or None)
        exchange.check_switch()
        usage = Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        result = Decision(
            provider=provider.name,
            model=reply.model,
            calibrated=provider.calibrated,
            usage=usage,
            answers=reply.answers,
        )
    except ApiError as error:
        result = error

    latency_ms = round((time.monotonic() - began) * 1000)
    name = provider.name if provider else None
    model = exchange.reply.model if exchange.reply else model or (provider.model if provider else None)
    audit = audit_event(
        call,
        result if isinstance(result, ApiError) else None,
        provider=name,
        model=model,
        latencyMs=latency_ms,
        reservedTokens=reserved,
        **exchange.audit_details(size),
    )
    return Outcome(result, name, model, latency_ms, audit)


def _pass_gates(
    provider: Provider | None, limits: Limits, setting: AiDecisions, state: object, size: Estimate
) -> Provider:
    if provider is None:
        raise ApiError("DECISION_NOT_CONFIGURED", "No decision provider is configured.")
    if not setting.enabled:
        raise ApiError("DECISION_DISABLED", "This site has not agreed to send content to the provider.")
    allowed = setting.allowed_state_fields
    if allowed is not None and not (isinstance(state, dict) and state.keys() <= set(allowed)):
        raise ApiError(
            "DECISION_FIELD_NOT_ALLOWED", "The content must be an object of allowedStateFields only."
        )
    for unit, amount, limit in (
        ("bytes", size.input_bytes, limits.max_input_bytes),
        ("estimated tokens", size.input_tokens, limits.max_input_tokens),
    ):
        if amount > limit:
            raise ApiError(
                "DECISION_INPUT_TOO_LARGE", f"The input is {amount:,} {unit}; the limit is {limit:,}."
            )
    return provider


@dataclass
class _Exchange:
    """The attempts of one call, counted whatever their end."""

    call: Call
    state: object
    questions: Questions
    model: str | None
    still_wanted: Callable[[AiDecisions], bool]
    attempts: int = 0
    reply: Reply | None = None

    def ask(self, provider: Provider) -> Reply:
        limits = self.call.services.limits
        deadline = self.call.started + limits.timeout_ms / 1000
        # Starting a computation on this machine again would not make it faster.
        attempt_ms = limits.timeout_ms if provider.name == EMBEDDED else limits.attempt_timeout_ms
        while (left := deadline - time.monotonic()) > 0:
            self.attempts += 1
            try:
                timeout = min(left, attempt_ms / 1000)
                self.reply = provider.ask(self.state, self.questions, timeout=timeout, model=self.model)
                return self.reply
            except ProviderError as error:
                wait = retry_wait(self.attempts - 1, error)
                spent = self.attempts > limits.max_retries or time.monotonic() + wait >= deadline
                if spent or not _is_passing(error):
                    self.check_switch()
                    raise ApiError(_CODE_BY_FAULT[error.fault], str(error)) from None
            time.sleep(wait)
            self.check_switch()
        raise ApiError("DECISION_TIMEOUT", "The time for this review ran out.")

    def check_switch(self) -> None:
        setting = read_ai_decisions(self.call.store)
        if not (setting.enabled and self.still_wanted(setting)):
            raise ApiError(
                "DECISION_DISABLED", "AI decisions were switched off while this call was under way."
            )

    def audit_details(self, size: Estimate) -> dict[str, Any]:
        reply = self.reply
        return {
            "rubricVersion": "sha256:"
            + hashlib.sha256(jsontext.compact(self.questions).encode()).hexdigest()[:16],
            "questions": dict(Counter(question["type"] for question in self.questions.values())),
            "usage": reply and {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens},
            "attempts": self.attempts,
            "inputBytes": size.input_bytes,
            "estimatedInputTokens": size.input_tokens,
            "chargedTokens": size.charge(self.attempts, reply),
        }


def _is_passing(error: ProviderError) -> bool:
    if error.status is None:
        return error.fault in (Fault.UNREACHABLE, Fault.TIMEOUT)
    return error.status in (429, 503, 529)
