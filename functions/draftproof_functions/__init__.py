"""One thin Lambda handler per job."""

import gc

# Importing makes many objects and no garbage. At the default of 700, collecting is a tenth of a cold start.
gc.set_threshold(50_000)
