"""Review profiles, runs and the editors' verdicts on them."""
