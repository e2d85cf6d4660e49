"""Long jobs: batch evaluations, pilot reports and the retention purge."""
