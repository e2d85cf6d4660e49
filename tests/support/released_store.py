"""A small simulated store of one format version, with the replies that it gave when it was made.

python -m tests.support.released_store    writes the present version's, if there is none yet
"""

import json
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import tests.conftest  # noqa: F401  It keeps the run on loopback.
from draftproof.storage.records import FORMAT
from draftproof_infra.local.data_folder import DataFolder
from draftproof_infra.local.wiring import local_services
from tests.support import adjudication, trial
from tests.support.jev import FakeJev, reply
from tests.support.jobs import Jobs, dataset
from tests.support.service import Clock, Service

FIXTURES = Path(__file__).parents[1] / "fixtures"


def open_store(path, now=None, jev=None):
    path.mkdir(exist_ok=True)
    # Fixed keys, so that the fixture holds nothing that looks like a secret.
    for purpose in ("signing", "links", "drafts"):
        (path / f"{purpose}.key").write_bytes(b"-" * 32)
    env = {"TYPESAFE_API_KEY": "dummy", "TYPESAFE_BASE_URL": jev.url} if jev else {}
    folder, clock = DataFolder(path), Clock(datetime.fromisoformat(now)) if now else Clock()
    return Service(local_services(folder, env, clock=clock), folder.issuer)


def fill(service, jev):
    """Records of every kind. Returns the requests whose replies later releases must keep."""
    admin, editor = service.user("admin-1", "admin"), service.user("editor-1", "editor")
    admin.add_profile()
    admin.add_profile("many", questions={"first": {"type": "noul", "instructions": "Xin chào?"}})
    admin.post(
        "/ai/review-profiles/many/versions", {"fields": ["title"], "questions": adjudication.MANY_QUESTIONS}
    )
    admin.set_mode("baseline")
    editor.session("baseline", locale="vi")
    admin.set_mode("assisted")
    service.api_key().review()
    jev.respond = lambda _: (500, {})
    editor.review(itemId="retried", idempotencyKey="studio-0001")
    jev.respond = reply
    run = editor.review(itemId="retried", idempotencyKey="studio-0001").data
    editor.feedback(run["id"], desk="accept", quality="edit")
    editor.session(runId=run["id"], viewedQuestions=["desk", "quality"])
    adjudication.keep_drafts(admin)
    adjudication.view_suggestions(editor, range(4), profile="many")
    sample = adjudication.draw(admin, size=50).data
    adjudication.work_through(adjudication.adjudicators(service))
    admin.post("/ai/console-links")
    jobs = Jobs(service, admin, lambda: service.services.jobs.join(60))
    evaluation = jobs.evaluate(dataset(5))
    pilot = trial.register(admin, pairs=10).data
    trial.Newsroom(service, service.services.clock, editors=5, sessions=1).work(days=2)
    return [
        *(
            "/settings",
            "/settings/aiDecisions/history",
            "/ai/review-profiles",
            "/ai/review-profiles/many?version=1",
        ),
        *("/ai/reviews?collection=posts&itemId=retried", "/ai/reviews/metrics", "/ai/audit", "/ai/export"),
        *("/ai/pilots", f"/ai/pilots/{pilot['id']}/report", "/ai/adjudicators", "/ai/adjudications"),
        *(f"/ai/adjudications/samples/{sample['id']}/cases", f"/ai/jobs/{evaluation['id']}"),
    ]


def replies(service, paths):
    admin, now = service.user("admin-1", "admin"), service.services.clock.now
    found = {}
    for path in paths:
        service.services.clock.now = now
        found[path] = admin.get(path).data
    return found


def main():
    with tempfile.TemporaryDirectory() as scratch, FakeJev() as jev:
        service = open_store(data := Path(scratch) / "data", jev=jev)
        with service.over_http():
            paths = fill(service, jev)
        # Asking once first lets looks that are due be stored.
        replies(service, paths)
        now = service.services.clock.now.isoformat()
        expected = {"now": now, "replies": replies(open_store(data, now), paths)}
        with closing(sqlite3.connect(data / "draftproof.sqlite")) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with zipfile.ZipFile(FIXTURES / f"store-v{FORMAT}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("expected.json", json.dumps(expected))
            for path in (data / "draftproof.sqlite", *(data / "files").rglob("*")):
                archive.write(path, path.relative_to(scratch))


if __name__ == "__main__":
    main()
