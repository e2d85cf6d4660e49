"""Every file that users bring, past each limit, in a process with little memory."""

import os
import resource
import subprocess

import pytest

from tests.support.serving import DRAFTPROOF

MEMORY = 2**30
COMMANDS = {
    "dataset": "eval --dry-run --questions questions.json --dataset {}",
    "questions": "eval --dry-run --dataset cases.jsonl --questions {}",
    "samples": "tune --file {}",
    "metrics": "pilot report --metrics {}",
    "adjudication": "pilot report --template --adjudication {}",
    "results": "gate {} {}",
}
REFUSALS = {"huge.json": "67,108,864 characters", "deep.json": "nested", "wide.json": "4,000,000 arrays"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "questions.json").write_text('{"q": {"type": "noul", "instructions": "Yes?"}}')
    (folder / "cases.jsonl").write_text('{"state": "a", "label": {"q": true}}')
    (folder / "deep.json").write_text("[" * 1_000_000)
    (folder / "wide.json").write_text("[" + "[]," * 20_000_000 + "[]]")
    with (folder / "huge.json").open("w") as sparse:
        sparse.write("[1, 2")
        sparse.truncate(4 * MEMORY)
    return folder


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", REFUSALS)
def test_a_file_past_a_limit_is_refused_by_that_limit(files, command, name):
    done = subprocess.run(
        [DRAFTPROOF, *COMMANDS[command].replace("{}", name).split()],
        cwd=files,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY)),
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode in (1, 2)
    assert REFUSALS[name] in done.stderr
    assert "Traceback" not in done.stderr
