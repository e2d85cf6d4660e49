"""What `draftproof eval` checks before the first request, which is all that `--dry-run` does."""

import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from draftproof.errors import InputError
from draftproof.textfiles import read_lines
from draftproof_cli.evaluate_flags import number
from draftproof_eval import holdout
from draftproof_eval.answers import decode_header
from draftproof_eval.costs import cost_at
from draftproof_eval.dataset import Dataset, load_dataset
from draftproof_eval.example import NOTICE, example_path
from draftproof_eval.figures import Json
from draftproof_eval.outputs import answers_beside, check_outputs
from draftproof_eval.report import report_json
from draftproof_eval.report_options import ReportOptions
from draftproof_eval.run import answers_file, open_answers
from draftproof_eval.sources import Source
from draftproof_eval.text import printable


@dataclass(frozen=True)
class Plan:
    """Everything that was checked before the first request. The dataset comes before its holdout."""

    datasets: list[Dataset]
    options: ReportOptions
    answers: list[Path | None]
    ledger: Path | None


def make_plan(flags: Namespace) -> Plan:
    paths = [path for path in (flags.dataset, flags.holdout) if path]
    if flags.example:
        print(NOTICE, file=sys.stderr)
        datasets = [
            load_dataset(path, name=path.name) for path in (example_path("dev"), example_path("holdout"))
        ]
    else:
        datasets = [load_dataset(path, questions=flags.questions) for path in paths]
    for dataset in datasets:
        dataset.require_measurable()
        for notice in dataset.notices:
            warn(notice)
    if datasets[1:]:
        holdout.check_apart(*datasets)
    options = _report_options(
        flags, datasets[0].questions if datasets else open_answers(flags.rescore)[0].questions
    )

    answers = [
        flags.out and answers_beside(flags.out, split) for split in ("", ".holdout")[: len(datasets) or 1]
    ]
    ledger = _ledger(flags)
    inputs = [*paths, flags.questions, flags.rescore, flags.rescore and answers_file(flags.rescore)[0]]
    outputs = [flags.out, flags.html, flags.csv, ledger, *answers]
    check_outputs(filter(None, outputs), map(Path, filter(None, inputs)))
    # The user did not choose these names, so a file of theirs may already have one.
    for path in answers:
        if path and path.exists():
            decode_header(next(read_lines(path), ""), str(path))
    return Plan(datasets, options, answers, ledger)


def _ledger(flags: Namespace) -> Path | None:
    """A file that has a ledger is a holdout, even when it is passed as the dataset."""
    path: Path | None = flags.ledger or (flags.holdout and holdout.ledger_path(flags.holdout))
    scored = flags.dataset or (flags.rescore and open_answers(flags.rescore)[0].dataset)
    if not path and scored and holdout.ledger_path(scored).exists():
        path = holdout.ledger_path(scored)
    if path:
        holdout.read_ledger(path)
    return path


def _report_options(flags: Namespace, questions: dict[str, Json]) -> ReportOptions:
    thresholds: dict[str, float] = {}
    for text in sorted(flags.threshold, key=lambda text: "=" in text):
        key, _, value = text.rpartition("=")
        nouls = [key] if key else [name for name, question in questions.items() if question["type"] == "noul"]
        try:
            thresholds |= dict.fromkeys(nouls, number(value))
        except ValueError:
            raise InputError(f"--threshold takes a number or QUESTION=NUMBER, not {text!r}") from None
    options = ReportOptions(
        threshold=thresholds,
        sweep=not flags.no_sweep,
        sweep_steps=flags.sweep_steps,
        costs=flags.costs,
        min_precision=flags.min_precision,
        min_recall=flags.min_recall,
        min_accuracy=flags.min_accuracy,
    )
    options.check_against(questions)
    return options


def print_estimate(flags: Namespace, source: Source, datasets: list[Dataset]) -> None:
    requests = flags.repeat * sum(len(dataset.cases) for dataset in datasets)
    tokens = round(flags.repeat * sum(dataset.estimated_tokens for dataset in datasets))
    cost = cost_at(source.name, tokens)
    described = [
        {
            "dataset": d.name,
            "cases": len(d.cases),
            "labelled": {key: d.labelled.get(key, 0) for key in d.questions},
            "warnings": list(d.notices),
        }
        for d in datasets
    ]
    if flags.json:
        estimate = {"requests": requests, "estimatedInputTokens": tokens, "estimatedCostUsd": cost}
        print(report_json({"model": source.model, "datasets": described, **estimate}), end="")
        return
    for dataset in datasets:
        print(printable(f"{dataset.name}: {len(dataset.cases):,} cases"))
        for key, question in dataset.questions.items():
            print(printable(f"  {key} ({question['type']}): {dataset.labelled.get(key, 0):,} labelled"))
    print(
        f"Asking {source.model} takes {requests:,} requests, about {tokens:,} input tokens and ${cost:.6f}."
    )
    print("Stored answers would lower that. Nothing was sent.")


def warn(notice: str) -> None:
    print(printable(f"warning: {notice}"), file=sys.stderr)
