"""Protocol jev-pilot-v2: a registered pilot, randomised within each editor."""
