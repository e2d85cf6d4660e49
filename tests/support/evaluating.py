"""`jev-eval` and `jev-tune` in this process, in an empty folder, against a loopback provider."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from draftproof_cli.main import main
from tests.support.jev import reply
from tests.support.runs import NOUL

CHOICE = {"type": "choice", "instructions": "Which queue?", "criteria": {"billing": "Money", "other": "Else"}}
SCORE = {"type": "score", "instructions": "How good?", "criteria": ["Poor", "Fair", "Good"]}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)


def case(p, label, **fields):
    """A case whose state tells `as_told` what to answer."""
    return {"state": {"p": p, "text": fields.get("id", "")}, "label": {"q": label}, **fields}


def some_cases(n, prefix="c"):
    return [case(round(0.1 + 0.8 * (i % 2), 2), bool(i % 2), id=f"{prefix}{i}") for i in range(n)]


def as_told(request, **options):
    if isinstance(p := request["state"]["p"], list):
        return tuple(p)
    return reply(request, q={"type": "noul", "noul": p}, **options)


def write_dataset(cases, questions=None, name="cases.json"):
    Path(name).write_text(json.dumps({"questions": questions or {"q": NOUL}, "cases": cases}, indent=1))


def command_line(jev, folder, monkeypatch, capsys):
    """A function from a command's arguments to its Result."""
    jev.respond = as_told
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TYPESAFE_API_KEY", "a-test-key")
    monkeypatch.setenv("TYPESAFE_BASE_URL", jev.url)

    def run(flags="", *, start="eval --dataset cases.json"):
        jev.requests.clear()
        return Result(main(shlex.split(f"{start} {flags}")), *capsys.readouterr())

    return run
