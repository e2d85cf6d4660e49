"""One Lambda function that can import from its bundle and the standard library, and from nowhere else.

It takes events from standard input. Each request to AWS goes to the test's process, where moto answers.
"""

import io
import pickle
import sys
import threading
from importlib import import_module


def main(bundle, entry):
    sys.path.insert(0, bundle)
    from botocore.awsrequest import AWSResponse
    from botocore.handlers import BUILTIN_HANDLERS

    class Body(io.BytesIO):
        def stream(self):
            yield self.read()

    turn = threading.Lock()

    def exchange(*message):
        with turn:
            pickle.dump(message, sys.stdout.buffer, protocol=4)
            sys.stdout.buffer.flush()
            return pickle.load(sys.stdin.buffer)

    def ask_moto(request, **_):
        body = request.body.read() if hasattr(request.body, "read") else request.body
        status, headers, content = exchange("aws", request.method, request.url, dict(request.headers), body)
        return AWSResponse(request.url, status, headers, Body(content))

    BUILTIN_HANDLERS.append(("before-send", ask_moto))
    module, _, name = entry.rpartition(".")
    handler = getattr(import_module(module), name)
    event = exchange("result", None)
    while event is not None:
        event = exchange("result", handler(event, None))


if __name__ == "__main__":
    main(*sys.argv[1:])
