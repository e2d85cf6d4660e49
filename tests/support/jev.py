"""A loopback stand-in for the System One API."""

import json

from tests.support.loopback import LoopbackServer, QuietHandler


def answer(question, top=0.9):
    """A valid answer that favours yes, the first option or the highest level."""
    if question["type"] == "noul":
        return {"type": "noul", "noul": top}
    criteria = question["criteria"]
    keys = list(criteria) if question["type"] == "choice" else [str(i) for i in range(len(criteria))]
    pick = keys[0] if question["type"] == "choice" else keys[-1]
    probabilities = {key: top if key == pick else (1 - top) / (len(keys) - 1) for key in keys}
    shared = {"type": question["type"], "probabilities": probabilities, "confidence": round(top - 0.05, 2)}
    if question["type"] == "choice":
        return {**shared, "choice": pick}
    score = sum(int(key) * p for key, p in probabilities.items())
    return {**shared, "score": score, "legend": dict(zip(keys, criteria, strict=True))}


def reply(request, *, model="jev-1.14.0", top=0.9, **answers):
    """A whole reply to `request`. Keyword arguments replace single answers."""
    given = {key: answer(question, top) for key, question in request["questions"].items()}
    return {"model": model, "answers": given | answers, "usage": {"input_tokens": 100, "output_tokens": 5}}


class FakeJev(LoopbackServer):
    """Set `respond` to a function from a request to a reply, or to (status, body[, headers])."""

    def __init__(self, respond=reply):
        super().__init__(_Handler)
        self.respond = respond
        self.requests = []
        self.headers = []


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        outcome = self.server.respond(request) if self.path.endswith("/v1/systemone") else (404, {})
        status, body, *headers = outcome if isinstance(outcome, tuple) else (200, outcome)
        self.answer(status, body if isinstance(body, str) else json.dumps(body), *headers)
