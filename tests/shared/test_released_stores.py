"""What a release has stored, every later one opens whole. Never make a fixture again to pass this."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from draftproof.storage.records import FORMAT, Kind
from draftproof.storage.table import Key, Put, Span
from draftproof_cli.main import main
from tests.support.jobs import Jobs
from tests.support.released_store import FIXTURES, open_store, replies


def kept_of(new, old):
    """`new` without the keys that were added since. Sentences may be reworded, so they count as kept."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: kept_of(new[key], value) for key, value in old.items() if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(kept_of, new, old))
    return old if isinstance(old, str) and isinstance(new, str) and old.count(" ") > 3 else new


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_store_gives_the_replies_that_it_gave(version, tmp_path, jev):
    shutil.unpack_archive(FIXTURES / f"store-v{version}.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    with closing(sqlite3.connect(tmp_path / "data" / "draftproof.sqlite")) as db:
        kinds = {pk.split("#")[1] for (pk,) in db.execute("SELECT pk FROM items")}
    service = open_store(tmp_path / "data", expected["now"], jev)

    found = replies(service, expected["replies"])

    assert kept_of(found, expected["replies"]) == expected["replies"]
    assert version < FORMAT or kinds >= set(Kind)
    admin = service.user("admin-1", "admin")
    (job,) = admin.get("/ai/jobs", kind="evaluation").data
    with service.over_http():
        assert json.loads(Jobs(service, admin, None).download(job, "report.json"))["totalCases"] == 5


def test_a_newer_sqlite_file_is_refused_by_name(tmp_path, capsys):
    with closing(sqlite3.connect(tmp_path / "draftproof.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")

    assert main(["site", "list", "--data", str(tmp_path)]) == 2
    assert "written by a newer draftproof (format 2)" in capsys.readouterr().err


@pytest.mark.parametrize("body", ['{"unheard": "of"}', None], ids=["another shape", "the same shape"])
def test_a_newer_record_is_refused_and_never_misread(admin, editor, table, body):
    run = editor.review().data
    ((sort, item),) = table.range(partition := "harbour#run#2027-03", Span()).rows
    newer = f"[{FORMAT + 1},{body or json.dumps(json.loads(item['body'])[1])}]"
    table.write([Put(Key(partition, sort), item | {"body": newer})])

    for answer in (admin.get(f"/ai/reviews/{run['id']}"), admin.get("/ai/reviews/metrics")):
        assert (answer.status, b"newer draftproof" in answer.content) == (503, True)
