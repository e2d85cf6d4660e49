"""Adds each call to AWS or to the provider to the X-Ray trace that Lambda has begun.

X-Ray's own SDK is at the end of its life, and OpenTelemetry's would be most of a cold start.
"""

import json
import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import boto3

_DAEMON = "AWS_XRAY_DAEMON_ADDRESS"
_BEGAN = "draftproof_began"


def trace_aws_calls() -> None:
    """Applies to the clients made from now on. Off Lambda it does nothing."""
    if _DAEMON in os.environ:
        events = boto3._get_default_session().events
        events.register("before-call", _before_call, _BEGAN)
        events.register("after-call", _after_call, f"{_BEGAN}-after")
        events.register("after-call-error", _after_call, f"{_BEGAN}-error")


@contextmanager
def traced(name: str) -> Iterator[None]:
    began, failed = time.time(), True
    try:
        yield
        failed = False
    finally:
        _send({"name": name, "namespace": "remote", "start_time": began, "fault": failed})


def _before_call(context: dict[str, Any], model: Any, **_: object) -> None:
    name, aws = model.service_model.service_id, {"operation": model.name}
    context[_BEGAN] = {"name": name, "namespace": "aws", "aws": aws, "start_time": time.time()}


def _after_call(context: dict[str, Any], http_response: Any = None, **_: object) -> None:
    status = http_response.status_code if http_response is not None else 500
    _send(context[_BEGAN] | {"error": 400 <= status < 500, "fault": status >= 500})


def _send(subsegment: dict[str, object]) -> None:
    """Names and times only: nothing of a request's content enters a trace."""
    trace = dict(part.partition("=")[::2] for part in os.environ.get("_X_AMZN_TRACE_ID", "").split(";"))
    if trace.get("Sampled") != "1" or _DAEMON not in os.environ:
        return
    place = {"type": "subsegment", "trace_id": trace.get("Root"), "parent_id": trace.get("Parent")}
    document = subsegment | place | {"id": secrets.token_hex(8), "end_time": time.time()}
    host, _, port = os.environ[_DAEMON].rpartition(":")
    # A lost trace must not fail the request.
    with suppress(OSError, ValueError), socket.socket(type=socket.SOCK_DGRAM) as daemon:
        daemon.sendto(f'{{"format":"json","version":1}}\n{json.dumps(document)}'.encode(), (host, int(port)))
