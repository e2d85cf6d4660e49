"""Editors who work through a registered pilot as Studio would have them."""

import math
import random
from collections import defaultdict
from datetime import timedelta

PLAN = {
    "collections": ["posts"],
    "profile": "house",
    "profileVersion": 1,
    "model": "jev-1.14.0",
    "endsOn": "2027-04-30",
    "keepDrafts": False,
}
OTHER = {"baseline": "assisted", "assisted": "baseline"}


def register(admin, **changes):
    return admin.post("/ai/pilots", PLAN | changes)


def mode_of(editor, collection="posts"):
    return editor.get("/ai/reviews/rollout", collection=collection).data["mode"]


def next_morning(clock):
    clock.now = (clock.now + timedelta(days=1)).replace(hour=9, minute=0)


def wait_for(mode, editor, clock):
    """Go on to the first period of a pair in `mode`, so that the editor's next period is in the other."""
    while mode_of(editor) != mode:
        next_morning(clock)
        mode_of(editor)
        next_morning(clock)


class Newsroom:
    """`verdicts` gives an editor's verdicts on a run, by question."""

    def __init__(self, service, clock, *, editors=6, sessions=2, ratio=0.4, spread=0.2):
        self.clock = clock
        self.editors = {f"writer-{n}": service.user(f"writer-{n}", "editor") for n in range(editors)}
        self.sessions, self.ratio, self.spread = sessions, ratio, spread
        self.verdicts = lambda run: dict.fromkeys(run["answers"], "accept")
        self.times = defaultdict(list)
        """For each editor, each day's mode and durations."""
        self._random = random.Random(1)
        self._items = 0

    def work(self, days):
        """Ends on the morning after, when the last day has settled."""
        for _ in range(days):
            for name, editor in self.editors.items():
                mode = mode_of(editor)
                self.times[name].append((mode, [self._edit(editor, mode) for _ in range(self.sessions)]))
            next_morning(self.clock)

    def _edit(self, editor, mode):
        self._items += 1
        item, seen = f"item-{self._items}", {}
        duration = 300_000 * math.exp(self._random.gauss(0, self.spread))
        if mode == "assisted":
            duration *= self.ratio
            run = editor.review(itemId=item, snapshot={"title": f"Draft {self._items}"}).data
            seen = {"runId": run["id"], "viewedQuestions": list(run["answers"])}
            if verdicts := self.verdicts(run):
                assert editor.feedback(run["id"], **verdicts).status == 201
        assert (
            editor.session(mode, itemId=item, durationMs=round(duration), locale="en", **seen).status == 201
        )
        return round(duration)
