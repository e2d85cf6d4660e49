"""Runs made from arrays, without a provider."""

import hashlib
from pathlib import Path

from draftproof_eval.answers import Header, Record, StoredAnswer, encode_line
from draftproof_eval.run import build_run

NOUL = {"type": "noul", "instructions": "The text is promotional."}


def records_of(questions, cases, *, model="jev-1.14.0"):
    """Each case is a dict with `label`, and `answers` (as on the wire) or `error`; `id`, `slice`, `pair`."""
    header = Header(
        run_id="test",
        started_at="2026-10-01T08:00:00.000Z",
        dataset="cases.jsonl",
        provider="typesafe",
        model="jev-latest",
        cases=len(cases),
        questions=questions,
    )
    records = []
    for index, case in enumerate(cases):
        name = case.get("id", f"case_{index}")
        answers = {
            key: StoredAnswer(**{field: value for field, value in answer.items() if field != "legend"})
            for key, answer in case.get("answers", {}).items()
        }
        replied = {"model": model, "answers": answers, "input_tokens": 100, "output_tokens": 5}
        records.append(
            Record(
                index=index,
                id=name,
                digest=hashlib.blake2b(name.encode(), digest_size=8).hexdigest(),
                slice=case.get("slice"),
                pair=case.get("pair"),
                label=case["label"],
                attempts=1,
                **({"error": case["error"]} if "error" in case else replied),
            )
        )
    return header, records


def make_run(questions, cases, **options):
    return build_run(*records_of(questions, cases, **options))


def write_answers(path, questions, cases, **options):
    header, records = records_of(questions, cases, **options)
    Path(path).write_bytes(b"".join(map(encode_line, [header, *records])))
    return path


def noul_cases(p, y, **columns):
    """Cases for the one question `q`. Keyword arguments are lists, such as `slice=[...]`."""
    return [
        {"label": {"q": bool(y[i])}, "answers": {"q": {"type": "noul", "noul": float(p[i])}}}
        | {name: values[i] for name, values in columns.items()}
        for i in range(len(p))
    ]


def noul_run(p, y, **columns):
    return make_run({"q": NOUL}, noul_cases(p, y, **columns))
