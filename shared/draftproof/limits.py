"""The platform's ceilings, which a site's setting can only lower."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from draftproof.errors import InputError

AWS_MAX_TIMEOUT_MS = 25_000
"""Leaves time to answer inside API Gateway's 30 s."""


def _variable(name: str, default: int, lowest: int, highest: int) -> Any:
    return field(default=default, metadata={"variable": f"DECISION_{name}", "range": (lowest, highest)})


@dataclass(frozen=True)
class Limits:
    requests_per_hour: int = _variable("SITE_REQUESTS_PER_HOUR", 600, 0, 1_000_000)
    max_concurrent: int = _variable("SITE_MAX_CONCURRENT", 4, 1, 1_000)
    tokens_per_day: int = _variable("SITE_TOKENS_PER_DAY", 2_000_000, 0, 1_000_000_000)
    timeout_ms: int = _variable("TIMEOUT_MS", 20_000, 1_000, 120_000)
    attempt_timeout_ms: int = _variable("ATTEMPT_TIMEOUT_MS", 8_000, 500, 120_000)
    max_retries: int = _variable("MAX_RETRIES", 2, 0, 5)
    max_input_bytes: int = _variable("MAX_INPUT_BYTES", 131_072, 1_024, 1_048_576)
    max_input_tokens: int = _variable("MAX_INPUT_TOKENS", 24_000, 256, 1_000_000)
    refusal_audit_window_seconds: int = _variable("REFUSAL_AUDIT_WINDOW_SECONDS", 300, 0, 86_400)
    retention_days: int = _variable("REVIEW_RETENTION_DAYS", 180, 1, 3_650)
    batch_max_concurrent: int = _variable("BATCH_MAX_CONCURRENT", 32, 1, 512)
    batch_max_cost_usd: int = _variable("BATCH_MAX_COST_USD", 50, 1, 100_000)


def limits_from_env(env: Mapping[str, str], *, on_aws: bool = False) -> Limits:
    limits = Limits(
        **{
            each.name: whole_number(env, each.metadata["variable"], *each.metadata["range"])
            for each in fields(Limits)
            if env.get(each.metadata["variable"], "").strip()
        }
    )
    if on_aws and limits.timeout_ms > AWS_MAX_TIMEOUT_MS:
        raise InputError(f"DECISION_TIMEOUT_MS can be at most {AWS_MAX_TIMEOUT_MS} behind API Gateway.")
    return limits


def whole_number(env: Mapping[str, str], variable: str, lowest: int, highest: int) -> int:
    text = env[variable].strip()
    if not (text.isascii() and text.isdigit() and len(text) < 20 and lowest <= int(text) <= highest):
        raise InputError(f"{variable} must be a whole number from {lowest} to {highest}, not {text!r}.")
    return int(text)
