"""A second person answers the questions behind a random sample of suggestions, blind."""
