"""A finished batch evaluation, to compare with another."""

import shutil
import tempfile
from pathlib import Path

from draftproof.jobs.following import open_result
from draftproof.services import Call
from draftproof_eval.batch.layout import ANSWERS
from draftproof_eval.run import Run, load_run


def stored_run(call: Call, job_id: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, ANSWERS)
        with open_result(call, job_id, ANSWERS) as stored, path.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
        return load_run(path)
