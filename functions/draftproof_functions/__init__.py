"""One thin Lambda handler per job."""

import gc
import os

# Importing makes many objects and no garbage. This lets a cold start pass without a collection.
gc.set_threshold(250_000)
# Pydantic would search every installed package for plugins, and then show each of them the drafts.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
