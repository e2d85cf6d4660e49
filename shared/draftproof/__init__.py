"""The rules of draftproof, by subject."""

__version__ = "0.1.0"
