"""What `draftproof eval` does once its flags are read: check, get the answers, report."""

import os
import shutil
import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from draftproof.errors import DraftproofError, InputError
from draftproof_cli.evaluate_flags import number
from draftproof_cli.evaluate_progress import Progress
from draftproof_eval import holdout
from draftproof_eval.costs import cost_at
from draftproof_eval.dataset import Dataset, load_dataset
from draftproof_eval.evaluation import answer_dataset, recall_dataset, stored_at
from draftproof_eval.example import NOTICE, example_path
from draftproof_eval.figures import Json
from draftproof_eval.outputs import answers_beside, check_outputs, replacing
from draftproof_eval.report import build_report, report_json, unmeasured_questions
from draftproof_eval.report_options import ReportOptions
from draftproof_eval.run import Run, answers_file, load_run, open_answers
from draftproof_eval.runner import Limits, Runner, RunStoppedError
from draftproof_eval.sources import Source
from draftproof_eval.steps import start_run
from draftproof_eval.text import format_report, ledger_text, printable


@dataclass(frozen=True)
class _Plan:
    """Everything that was checked before the first request. The dataset comes before its holdout."""

    datasets: list[Dataset]
    options: ReportOptions
    answers: list[Path | None]
    ledger: Path | None


def evaluate(flags: Namespace, source: Source) -> int:
    plan = _plan(flags)
    if flags.dry_run:
        _print_estimate(flags, source, plan.datasets)
        return 0
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(path)) if path else None for path in plan.answers]
        runs = _get_answers(flags, source, plan.datasets, files)
    report = build_report(runs[0], plan.options, holdout=runs[1] if runs[1:] else None)
    parts = [report, report["holdout"]] if runs[1:] else [report]
    for part, dataset in zip(parts, plan.datasets, strict=False):
        part["warnings"] = list(dataset.notices)
    for part, run, path in zip(parts, runs, plan.answers, strict=True):
        part |= {"answers": {"file": path.name, "runId": run.header.run_id}} if path else {}
    if plan.ledger:
        parts[-1]["ledger"] = holdout.record_look(plan.ledger, runs[-1].header, runs[-1].served_model)
        if not runs[1:]:
            _warn(f"this dataset is a holdout, {ledger_text(report['ledger'])}. Choose nothing on it.")
    try:
        print(report_json(report) if flags.json else format_report(report) + "\n", end="", flush=True)
    finally:
        _write_results(flags, report, runs, plan.datasets)
    return _exit_status(parts, no_fail=flags.no_fail)


def _plan(flags: Namespace) -> _Plan:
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
            _warn(notice)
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
    return _Plan(datasets, options, answers, ledger)


def _ledger(flags: Namespace) -> Path | None:
    """A file that has a ledger is a holdout, even when it is passed as the dataset."""
    path: Path | None = flags.ledger or (flags.holdout and holdout.ledger_path(flags.holdout))
    if not path and flags.dataset and holdout.ledger_path(flags.dataset).exists():
        path = holdout.ledger_path(flags.dataset)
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


def _print_estimate(flags: Namespace, source: Source, datasets: list[Dataset]) -> None:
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


def _get_answers(
    flags: Namespace, source: Source, datasets: list[Dataset], files: list[IO[bytes] | None]
) -> list[Run]:
    writes = [file.write if file else None for file in files]
    store = flags.store or Path(os.environ.get("DRAFTPROOF_STORE") or ".draftproof/answers")
    if flags.rescore:
        return [_rescore(flags.rescore, datasets[0] if datasets else None, files[0])]
    if flags.offline:
        headers = [
            start_run(d, provider=source.name, model=source.model, repeat=flags.repeat) for d in datasets
        ]
        stored = stored_at(store, source, datasets[0])
        return [
            recall_dataset(d, stored, h, write=w) for d, h, w in zip(datasets, headers, writes, strict=True)
        ]

    limits = Limits(
        concurrency=None if flags.concurrency is None else max(1, flags.concurrency),
        timeout=flags.timeout_ms and flags.timeout_ms / 1000,
        max_cost_usd=flags.max_cost,
    )
    runner, usable = (
        Runner(source, datasets[0].questions, limits),
        _usable_store(store, chosen=bool(flags.store)),
    )
    resume = "Every answer so far is stored: the same command resumes." if usable else ""
    with closing(Progress()) as progress:
        try:
            return [
                answer_dataset(
                    dataset,
                    source,
                    runner=runner,
                    repeat=flags.repeat,
                    store=usable,
                    fresh=flags.fresh,
                    write=write,
                    progress=progress,
                )
                for dataset, write in zip(datasets, writes, strict=True)
            ]
        except RunStoppedError as error:
            raise DraftproofError(
                printable(f"{error} {resume if runner.served_model else ''}".strip())
            ) from None
        except KeyboardInterrupt:
            progress.close()
            print(f"Interrupted. {resume}", file=sys.stderr)
            raise


def _rescore(earlier: str, dataset: Dataset | None, file: IO[bytes] | None) -> Run:
    path, header = answers_file(earlier)[0], open_answers(earlier)[0]
    if dataset:
        header = start_run(dataset, provider=header.provider, model=header.model, repeat=header.repeat)
        return recall_dataset(dataset, path, header, write=file.write if file else None)
    if file:
        with path.open("rb") as original:
            shutil.copyfileobj(original, file)
    return load_run(earlier).reused()


def _usable_store(folder: Path, *, chosen: bool) -> Path | None:
    """A read-only working directory, as some builds have, must not stop a run that named no store."""
    existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if existing.is_dir() and os.access(existing, os.W_OK):
        return folder
    if chosen:
        raise InputError(f"cannot write to {folder} (--store).")
    _warn(f"cannot write to {folder}, so this run cannot be resumed. --store names another folder.")
    return None


def _write_results(flags: Namespace, report: Json, runs: list[Run], datasets: list[Dataset]) -> None:
    if flags.out:
        with replacing(flags.out, encoding="utf-8") as file:
            file.write(report_json(report))
    if flags.csv:
        from draftproof_eval.export import write_cases_csv

        with replacing(flags.csv, encoding="utf-8-sig") as file:
            write_cases_csv(file, runs[0], report, *runs[1:])
    if flags.html:
        from draftproof_eval.html import render_report

        # A user's drafts stay out of a page that gets passed around.
        texts = {case.id: case.state for case in datasets[0].cases} if flags.example else None
        with replacing(flags.html, encoding="utf-8") as file:
            file.write(render_report(runs[0], report, texts=texts))


def _exit_status(parts: list[Json], *, no_fail: bool) -> int:
    failed, total = (sum(part[key] for part in parts) for key in ("failedCases", "totalCases"))
    if failed:
        print(f"{failed}/{total} case(s) failed — see the report", file=sys.stderr)
    if unmeasured := dict.fromkeys(key for part in parts for key in unmeasured_questions(part)):
        print(printable(f"nothing was measured for: {', '.join(unmeasured)}"), file=sys.stderr)
    return int(bool(unmeasured or (failed and not no_fail)))


def _warn(notice: str) -> None:
    print(printable(f"warning: {notice}"), file=sys.stderr)
