"""Answers that have been paid for, kept so that a run can resume and be scored again for free."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO

from draftproof.decisions.wire import Questions, encode_json
from draftproof.errors import InputError
from draftproof_eval.answers import Header, Record, decode_header, decode_record, encode_line

_FINISHED = b'{"finished":true}\n'
_AFRESH = b'{"afresh":true}\n'


def names_a_version(model: str) -> bool:
    """True for `jev-1.14.0` or a dated id; False for an alias, whose meaning can change unseen."""
    return bool(re.search(r"\d\.\d|\d{4}|@\w", model)) and not re.search("latest|preview", model)


def store_path(folder: Path, provider: str, address: str, questions: Questions) -> Path:
    """One file for each host and wording. Order counts: the model leans to the first option."""
    return (
        folder / f"{provider}-{blake2b(encode_json([address, questions]), digest_size=10).hexdigest()}.jsonl"
    )


class AnswerStore:
    """An answers file that only grows. Each answer is one write, so a killed process loses none."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO | None, *, fresh: bool = False) -> None:
        """With `fresh`, it holds only what an unfinished fresh run got, so that one resumes too."""
        self._reader, self._writer = reader, writer
        self._offsets: dict[str, dict[int, int]] = {}
        self.latest_model: str | None = None
        offset, line, resuming = 0, b"\n", False
        for line in reader:
            if line == _AFRESH and fresh:
                self._offsets, resuming = {}, True
            elif line == _FINISHED and writer:
                # Nothing would show a change behind an alias, so its answers serve one run only.
                self._offsets = {name: kept for name, kept in self._offsets.items() if names_a_version(name)}
                resuming = False
            else:
                self._index(line, offset)
            offset += len(line)
        if not line.endswith(b"\n"):
            self.add(b"\n")
        if fresh and not resuming:
            self._offsets = {}
            self.add(_AFRESH)

    def _index(self, line: bytes, offset: int) -> None:
        try:
            record = decode_record(line)
        except (ValueError, RecursionError):
            return  # A header, or a line that a crash cut short: that case is asked again.
        if record.model:
            self._offsets.setdefault(record.model, {})[hash(_key(record))] = offset
            self.latest_model = record.model

    def holds(self, model: str | None) -> bool:
        return model in self._offsets

    def has(self, case: Record, model: str | None) -> bool:
        return hash(_key(case)) in self._offsets.get(model or "", ())

    def fill(self, case: Record, model: str | None) -> bool:
        """Give the case the stored answer of this version, if there is one."""
        offset = self._offsets.get(model or "", {}).get(hash(_key(case)))
        if offset is None:
            return False
        self._reader.seek(offset)
        return _copy_answer(decode_record(self._reader.readline()), case)

    def add(self, line: bytes) -> None:
        if self._writer:
            self._writer.write(line)


def _copy_answer(stored: Record, case: Record) -> bool:
    if _key(stored) != _key(case):
        return False
    case.model, case.answers, case.error = stored.model, stored.answers, None
    case.input_tokens, case.output_tokens = stored.input_tokens, stored.output_tokens
    return True


@contextmanager
def open_store(path: Path, header: Header, *, fresh: bool) -> Iterator[AnswerStore]:
    """For a run that asks the provider. The run has finished if the block ends without an error."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
    with path.open("ab", buffering=0) as writer, path.open("rb") as reader:
        if first := reader.readline():
            decode_header(first, str(path))
        else:
            writer.write(encode_line(header))
        reader.seek(0)
        yield AnswerStore(reader, writer, fresh=fresh)
        writer.write(_FINISHED)


@contextmanager
def read_store(path: Path, questions: Questions) -> Iterator[AnswerStore]:
    """For scoring offline, where the user has chosen the stored answers over fresh ones."""
    if not path.is_file():
        raise InputError(f"No answers to these questions are stored for this provider ({path}).")
    with path.open("rb") as reader:
        if encode_json(decode_header(reader.readline(), str(path)).questions) != encode_json(questions):
            raise InputError(f"{path} holds the answers to other questions than the dataset's.")
        reader.seek(0)
        yield AnswerStore(reader, None)


def _key(record: Record) -> tuple[str, int, int]:
    return record.digest, record.copy, record.repeat
