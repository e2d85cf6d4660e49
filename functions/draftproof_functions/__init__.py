"""One thin Lambda handler per job."""
