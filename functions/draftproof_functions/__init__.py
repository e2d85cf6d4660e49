"""One thin Lambda handler per job."""

import gc
import os

_USUAL_THRESHOLDS = gc.get_threshold()


def _collect_as_usual(*_: object) -> None:
    gc.set_threshold(*_USUAL_THRESHOLDS)
    gc.callbacks.remove(_collect_as_usual)


# Importing makes many objects and no garbage, so the first collection waits until a cold start is over.
# Later ones must not wait: a long job would hold hundreds of megabytes of garbage.
gc.set_threshold(250_000)
gc.callbacks.append(_collect_as_usual)

# Pydantic would search every installed package for plugins, and then show each of them the drafts.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
