"""The HTTP server on one machine."""

import copy
import signal
import socket
import threading
import time
from typing import cast
from wsgiref.types import WSGIApplication

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer, create_server

from draftproof.errors import InputError
from draftproof.storage.disk import LINK_PREFIX
from draftproof_infra.local.gateway import MAX_EVENT_BYTES

# A review holds its thread while the provider works, so there are far more threads than a site may use.
_THREADS = 128
_MAX_UPLOAD_BYTES = 2**30


class _Parser(HTTPRequestParser):
    """Waitress takes in a whole body before any handler runs, so only an upload may have a large one."""

    path: str

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.path.startswith(LINK_PREFIX):
            self.adj = copy.copy(self.adj)
            self.adj.max_request_body_size = _MAX_UPLOAD_BYTES


class _Channel(HTTPChannel):
    parser_class = _Parser


def listen(application: WSGIApplication, host: str, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is accepting connections, and its URL. `run()` answers them."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}. Try another --port.") from None
    server = create_server(
        application,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=900,
        asyncore_use_poll=True,
        max_request_body_size=MAX_EVENT_BYTES,
        ident="draftproof",
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = _Channel
    return server, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def run_until_stopped(server: BaseWSGIServer, *, grace_seconds: float) -> None:
    """On Ctrl-C or SIGTERM, requests under way may finish: a review cut short would count as an error."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    threading.Thread(target=server.run, daemon=True).start()
    stop.wait()

    # A second Ctrl-C does not wait.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    server.accepting = False
    deadline = time.monotonic() + grace_seconds
    channels = cast(dict[int, HTTPChannel], server.active_channels)
    while time.monotonic() < deadline and any(
        each.requests or each.total_outbufs_len for each in list(channels.values())
    ):
        time.sleep(0.05)
