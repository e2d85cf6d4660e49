"""The HTTP server on one machine."""

import socket
from wsgiref.types import WSGIApplication

from waitress.server import BaseWSGIServer, create_server

from draftproof.errors import InputError

# A review holds its thread while the provider works, so there are far more threads than a site may use.
_THREADS = 128
_MAX_REQUEST_BYTES = 2**30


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
        max_request_body_size=_MAX_REQUEST_BYTES,
        ident="draftproof",
    )
    assert isinstance(server, BaseWSGIServer)
    return server, f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
