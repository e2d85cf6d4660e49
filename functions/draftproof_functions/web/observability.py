"""One log line a request. It holds no header, body, query or error text, as each can hold a draft."""

import sys
import traceback

from aws_lambda_powertools import Logger

logger = Logger(service="draftproof", stream=sys.stderr, use_rfc3339=True, location=None)


def log_request(
    *, handler: str, route: str, status: int, code: str | None, seconds: float, request_id: str
) -> None:
    logger.info(
        "request",
        handler=handler,
        route=route,
        status=status,
        code=code,
        ms=round(seconds * 1000, 1),
        request_id=request_id,
    )


def log_failure(error: BaseException, request_id: str) -> None:
    """The types of an error and its causes, and where each was raised."""
    chain: list[dict[str, object]] = []
    cause: BaseException | None = error
    while cause and len(chain) < 5:
        frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(cause.__traceback__)]
        chain.append({"type": type(cause).__name__, "frames": frames[-8:]})
        cause = cause.__cause__
    logger.error("failure", errors=chain, request_id=request_id)
