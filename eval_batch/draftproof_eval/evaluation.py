"""Evaluating a dataset from Python."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from draftproof.decisions.provider import Endpoint
from draftproof.decisions.wire import ProviderError
from draftproof.textfiles import FilePath
from draftproof_eval.answers import Header, encode_line
from draftproof_eval.collect import Collector
from draftproof_eval.dataset import Dataset, load_dataset, make_dataset
from draftproof_eval.figures import Json
from draftproof_eval.report import ReportOptions, build_report
from draftproof_eval.run import Run
from draftproof_eval.runner import Limits, Runner
from draftproof_eval.sources import Source, choose_source
from draftproof_eval.steps import start_run
from draftproof_eval.store import open_store, read_store, store_path


def answer_dataset(
    dataset: Dataset,
    source: Source,
    *,
    limits: Limits | None = None,
    repeat: int = 1,
    store: FilePath | None = None,
    fresh: bool = False,
    write: Callable[[bytes], object] | None = None,
    progress: Callable[[int, int, float], None] | None = None,
    runner: Runner | None = None,
) -> Run:
    """Ask every case, or raise RunStoppedError.

    `store` is a folder that keeps answers for later runs. `write` gets the lines of an answers file.
    `progress` gets the cases done, the cases to ask and the dollars spent. Datasets that share a `runner`
    share its budget and its model version.
    """
    header = start_run(dataset, provider=source.name, model=source.model, repeat=repeat)
    runner = runner or Runner(source, dataset.questions, limits or Limits())
    if write:
        write(encode_line(header))
    with ExitStack() as stack:
        kept = stack.enter_context(open_store(stored_at(store, source, dataset), header)) if store else None
        if kept and fresh:
            kept.start_afresh()
        collector = Collector(dataset, header, kept, write, progress)
        collector.ask(runner)
    return collector.builder.finish()


def recall_dataset(
    dataset: Dataset, answers: Path, header: Header, *, write: Callable[[bytes], object] | None = None
) -> Run:
    """Score the dataset's present labels against the answers in a file. A case without one fails."""
    if write:
        write(encode_line(header))
    with read_store(answers, dataset.questions) as kept:
        collector = Collector(dataset, header, None, write)
        collector.recall(kept)
    return collector.builder.finish()


def stored_at(folder: FilePath, source: Source, dataset: Dataset) -> Path:
    address = source.url if isinstance(source, Endpoint) else ""
    return store_path(Path(folder), source.name, address, dataset.questions)


def run_eval(
    dataset: Dataset | FilePath | Mapping[str, Any],
    source: Source | None = None,
    *,
    api_key: str | None = None,
    base_url: str | None = None,
    model: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_attempts: int = 3,
    max_cost_usd: float | None = None,
    repeat: int = 1,
    store: FilePath | None = None,
    stop: Callable[[], bool] | None = None,
    on_retry: Callable[[int, ProviderError], None] | None = None,
    **options: Any,
) -> Json:
    """Ask every case and return the report. It may be called inside a running event loop.

    `options` are those of ReportOptions, such as `threshold`. `timeout` is in seconds.
    """
    report_options = ReportOptions(**options)
    if not isinstance(dataset, Dataset):
        dataset = make_dataset(dataset) if isinstance(dataset, Mapping) else load_dataset(dataset)
    report_options.check_against(dataset.questions)
    source = source or choose_source(api_key=api_key, base_url=base_url, model=model)
    limits = Limits(
        concurrency=concurrency, timeout=timeout, max_attempts=max_attempts, max_cost_usd=max_cost_usd
    )
    runner = Runner(source, dataset.questions, limits, stop=stop, on_retry=on_retry)
    run = answer_dataset(dataset, source, repeat=repeat, store=store, runner=runner)
    return build_report(run, report_options) | {"warnings": list(dataset.notices)}
