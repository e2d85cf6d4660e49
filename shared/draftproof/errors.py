"""Errors, arranged by what a caller would catch."""

from collections.abc import Sequence

STATUS_BY_CODE: dict[str, int] = {
    code: status
    for status, codes in {
        400: "VALIDATION TENANT_REQUIRED TENANT_INVALID",
        401: "UNAUTHENTICATED",
        403: "FORBIDDEN DECISION_DISABLED APP_ACCESS_DENIED TFA_REQUIRED",
        404: "NOT_FOUND TENANT_NOT_FOUND REVIEW_PROFILE_NOT_FOUND REVIEW_ITEM_NOT_FOUND REVIEW_RUN_NOT_FOUND",
        409: "CONFLICT REVIEW_PROFILE_EXISTS REVIEW_PROFILE_CONFLICT REVIEW_NOT_COMPLETE REVIEW_STALE "
        "REVIEW_SESSION_MODE_MISMATCH",
        412: "PRECONDITION_FAILED",
        413: "PAYLOAD_TOO_LARGE DECISION_INPUT_TOO_LARGE",
        422: "REVIEW_FIELD_NOT_ALLOWED REVIEW_COLLECTION_MISMATCH REVIEW_SESSION_RUN_INVALID "
        "REVIEW_SNAPSHOT_REQUIRED DECISION_FIELD_NOT_ALLOWED DECISION_VALIDATION IDEMPOTENCY_KEY_REUSED",
        429: "DECISION_QUOTA_EXCEEDED DECISION_CONCURRENCY_LIMITED DECISION_RATE_LIMITED",
        500: "INTERNAL",
        502: "DECISION_AUTH DECISION_UPSTREAM DECISION_PARSE_FAILED DECISION_BLOCKED",
        503: "UNAVAILABLE DECISION_NOT_CONFIGURED DECISION_UNAVAILABLE DECISION_QUOTA_UNAVAILABLE",
        504: "DECISION_TIMEOUT",
    }.items()
    for code in codes.split()
}


class DraftproofError(Exception):
    """Anything draftproof raises on purpose. The message is fit to show to the person concerned."""


class InputError(DraftproofError):
    """A file, argument or variable cannot be used. The message names the cause and the place."""


class ApiError(DraftproofError):
    """A refusal that the API reports by its code."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        status: int | None = None,
        path: Sequence[str] | None = None,
        retry_after: int | None = None,
    ) -> None:
        """`status` is needed only for a code outside Studio's contract."""
        super().__init__(message)
        self.code = code
        self.status = status or STATUS_BY_CODE[code]
        self.path = path
        self.retry_after = retry_after


class UnavailableError(ApiError):
    """Something we depend on did not answer. Never a 401, which would sign an editor out."""

    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", message, retry_after=1)


def invalid_field(path: str, problem: str) -> ApiError:
    """A refusal of one field of a body. `path` has dots between its steps, as in `entries.0.verdict`."""
    return ApiError("VALIDATION", f"{path}: {problem}", path=path.split("."))
