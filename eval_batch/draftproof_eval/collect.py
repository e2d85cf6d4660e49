"""Getting every case its answer: from the store where that hides nothing, and otherwise from the provider."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from draftproof.errors import InputError
from draftproof_eval.answers import Header, Record, encode_line
from draftproof_eval.cases import Task
from draftproof_eval.dataset import Dataset
from draftproof_eval.run import RunBuilder
from draftproof_eval.runner import Runner
from draftproof_eval.store import AnswerStore, names_a_version

_PROBES = 3


class Collector:
    """A *slot* is one case in one repeat. Each is settled once."""

    def __init__(
        self,
        dataset: Dataset,
        header: Header,
        store: AnswerStore | None,
        write: Callable[[bytes], object] | None,
        progress: Callable[[int, int, float], None] | None = None,
    ) -> None:
        self.builder = RunBuilder(header)
        self._dataset, self._header, self._store = dataset, header, store
        self._write, self._progress = write, progress
        self._settled = bytearray(header.cases * header.repeat)
        if write:
            write(encode_line(header))

    def ask(self, runner: Runner) -> None:
        store, requested = self._store, self._header.model
        if store and store.holds(requested) and names_a_version(requested):
            runner.served_model = requested
        elif store and store.holds(store.latest_model) and not runner.served_model:
            self._resolve_alias(runner, store)
        if store and store.holds(runner.served_model):
            self._reuse(store, runner.served_model)
        self._ask(runner, self._open_tasks(), self._settled.count(0))

    def recall(self, store: AnswerStore) -> None:
        """Settle every slot from the store alone: by the requested version, or else the one stored last."""
        requested = self._header.model
        model = requested if store.holds(requested) or names_a_version(requested) else store.latest_model
        self._reuse(store, model)
        if not any(self._settled):
            raise InputError(f"No answer of {model or requested} is stored for these cases and questions.")
        self._fail_the_rest(f"No answer of {model} is stored")

    def _resolve_alias(self, runner: Runner, store: AnswerStore) -> None:
        """Learn from a live call which version answers now. Cases that need asking anyway go first."""
        likely = store.latest_model
        unknown = bytes(not store.has(task.record, likely) for task in self._open_tasks())
        self._ask(runner, (self._task(slot) for slot, new in enumerate(unknown) if new), sum(unknown))

        def keep_probe(record: Record) -> None:
            # The stored answer stands, so that running again changes no figure.
            if record.model and store.fill(record, record.model):
                self._settle(record)
            else:
                self._keep(record)

        for task in islice(self._open_tasks(), 0 if runner.served_model else _PROBES):
            runner.answer([task], 1, keep_probe)
            if runner.served_model:
                return
        if not runner.served_model:
            self._fail_the_rest(f"Not sent: no reply told which version {self._header.model} is now")

    def _reuse(self, store: AnswerStore, model: str | None) -> None:
        for task in self._open_tasks():
            if store.fill(task.record, model):
                self._settle(task.record)

    def _fail_the_rest(self, message: str) -> None:
        for task in self._open_tasks():
            task.record.error = message
            self._settle(task.record)

    def _ask(self, runner: Runner, tasks: Iterable[Task], count: int) -> None:
        done = 0

        def keep(record: Record) -> None:
            nonlocal done
            self._keep(record)
            done += 1
            if self._progress:
                self._progress(done, count, runner.spent_usd)

        if count and self._progress:
            self._progress(0, count, runner.spent_usd)
        runner.answer(tasks, count, keep)

    def _keep(self, record: Record) -> None:
        line = encode_line(record)
        if self._store and not record.error:
            self._store.add(line)
        self._settle(record, line)

    def _settle(self, record: Record, line: bytes | None = None) -> None:
        self._settled[record.repeat * self._header.cases + record.index] = 1
        self.builder.add(record)
        if self._write:
            self._write(line or encode_line(record))

    def _open_tasks(self) -> Iterator[Task]:
        return (self._task(slot) for slot, settled in enumerate(self._settled) if not settled)

    def _task(self, slot: int) -> Task:
        repeat, index = divmod(slot, self._header.cases)
        task = self._dataset.task(index)
        task.record.repeat = repeat
        return task
