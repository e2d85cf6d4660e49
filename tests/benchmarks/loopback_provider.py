"""A simulated provider fast enough to time a client against, and seeded cases for it to answer."""

import asyncio
import json
import math
import multiprocessing
import random
import re
import socket
import time
import zlib
from contextlib import contextmanager

SECTIONS = ("food", "travel", "money", "health")
LEVELS = ("Poor", "Fair", "Good", "Excellent")
QUESTIONS = {
    "promo": {"type": "noul", "instructions": "The text is promotional."},
    "section": {"type": "choice", "instructions": "Which section?", "criteria": {s: s for s in SECTIONS}},
    "quality": {"type": "score", "instructions": "How well written?", "criteria": list(LEVELS)},
}
_KINDS = 2**15
_WORDS = "the a council soup harbour budget recipe train river doctor review price season market".split()  # noqa: SIM905


def write_cases(path, n, *, seed=0):
    """JSONL of about 500 characters a case, in five slices, with a tenth of the cases in pairs."""
    rng = random.Random(seed)
    bodies = [" ".join(rng.choices(_WORDS, k=80)) for _ in range(500)]
    with path.open("w") as file:
        print(json.dumps({"questions": QUESTIONS}), file=file)
        for i in range(n):
            kind = rng.randrange(_KINDS)
            label = {"promo": bool(kind & 1), "section": SECTIONS[kind >> 1 & 3], "quality": kind >> 3 & 3}
            state = {"title": f"kind:{kind}: draft {i}", "body": rng.choice(bodies)}
            pair = {"pair": f"pair-{i // 2}"} if i % 20 < 2 else {}
            print(
                json.dumps({"id": f"draft-{i}", "slice": f"s{i % 5}", "state": state, "label": label} | pair),
                file=file,
            )
    return path


@contextmanager
def serving(*, delay=0.0, rate=None, burst=None, retry_after=None, window=False):
    """Yields the base URL. `rate` is requests a second, from a bucket of `burst` or in fixed windows."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        allow = _allowance(rate, burst or rate, window) if rate else lambda: True
        server = multiprocessing.get_context("fork").Process(
            target=_serve, args=(listener, delay, allow, retry_after)
        )
        server.start()
        try:
            socket.create_connection(listener.getsockname()).close()
            time.sleep(0.05)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.kill()
            server.join()


def _allowance(rate, burst, window):
    tokens, last = burst, time.monotonic()

    def allow():
        nonlocal tokens, last
        now = time.monotonic()
        earned = (int(now) - int(last)) * rate if window else (now - last) * rate
        tokens, last = min(burst, tokens + earned), now
        tokens -= (allowed := tokens >= 1)
        return allowed

    return allow


def simulated_reply(kind):
    """Two-decimal answers that lean toward the labels which `kind` encodes."""
    rng = random.Random(zlib.crc32(b"%d" % kind))

    def spread(keys, right):
        weights = [math.exp(rng.gauss(2.5 * (i == right), 1.2)) for i in range(len(keys))]
        return {key: round(weight / sum(weights), 2) for key, weight in zip(keys, weights, strict=True)}

    sections, levels = spread(SECTIONS, kind >> 1 & 3), spread("0123", kind >> 3 & 3)
    answers = {
        "promo": {"type": "noul", "noul": spread("ny", kind & 1)["y"]},
        "section": {"type": "choice", "choice": max(sections, key=sections.get), "probabilities": sections},
        "quality": {
            "type": "score",
            "score": min(3, round(sum(int(level) * p for level, p in levels.items()), 2)),
            "legend": dict(zip(levels, LEVELS, strict=True)),
            "probabilities": levels,
        },
    }
    for key in ("section", "quality"):
        answers[key]["confidence"] = round((max(answers[key]["probabilities"].values()) - 0.25) / 0.75, 2)
    usage = {"input_tokens": 420, "output_tokens": 60}
    return {"model": "jev-1.14.0", "answers": answers, "usage": usage}


def _http(status, body, headers=""):
    headers += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return f"HTTP/1.1 {status} X\r\n{headers}\r\n{body}".encode()


def _serve(listener, delay, allow, retry_after):
    replies = {}
    refusal = _http(429, "{}", f"Retry-After: {retry_after}\r\n" if retry_after else "")

    class Connection(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.data = transport, b""

        def data_received(self, data):
            self.data += data
            head, found, body = self.data.partition(b"\r\n\r\n")
            if not found or len(body) < int(re.search(rb"(?i)content-length: (\d+)", head)[1]):
                return
            self.data, kind = b"", int(re.search(rb"kind:(\d+)", body)[1])
            if not allow():
                self.transport.write(refusal)
                return
            reply = replies.get(kind) or replies.setdefault(
                kind, _http(200, json.dumps(simulated_reply(kind)))
            )
            if delay:
                loop.call_later(delay, self.transport.write, reply)
            else:
                self.transport.write(reply)

    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Connection, sock=listener, backlog=256))
    loop.run_forever()
