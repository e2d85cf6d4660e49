"""Jev over HTTP, one attempt at a time."""

import time

import urllib3

from draftproof.decisions.provider import Endpoint
from draftproof.decisions.wire import Questions, Reply, check_size, encode_request, no_reply, read_reply


class JevProvider:
    calibrated = True

    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self.model = endpoint.model
        self.endpoint = endpoint
        # Callers count and pay for each attempt, so the pool must make none of its own.
        self._pool = urllib3.PoolManager(maxsize=64, retries=False, headers=endpoint.headers)

    def prepare(self) -> None:
        """A remote model needs no set-up."""

    def ask(self, state: object, questions: Questions, *, timeout: float, model: str | None = None) -> Reply:
        model = model or self.model
        deadline = time.monotonic() + timeout
        try:
            response = self._pool.request(
                "POST",
                self.endpoint.url,
                body=encode_request(model, state, questions),
                timeout=urllib3.Timeout(total=timeout),
                preload_content=False,
            )
            body = _read_by(response, deadline)
        except (urllib3.exceptions.HTTPError, TimeoutError) as error:
            raise no_reply(timed_out=time.monotonic() >= deadline) from error
        return read_reply(response.status, response.headers, body, model=model, questions=questions)


def _read_by(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    """Socket timeouts restart with each byte, so a trickling body needs a deadline of its own."""
    body = bytearray()
    try:
        while chunk := response.read1(2**16):
            body += chunk
            check_size(body)
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if response.connection and response.connection.sock:  # type: ignore[attr-defined]
                response.connection.sock.settimeout(left)  # type: ignore[attr-defined]
    except BaseException:
        response.close()
        raise
    finally:
        response.release_conn()
    return bytes(body)
