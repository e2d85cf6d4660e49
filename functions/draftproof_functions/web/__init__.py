"""The HTTP edge that every API handler shares."""
