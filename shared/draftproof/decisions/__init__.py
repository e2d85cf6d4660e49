"""Asking a decision model: the wire format, the providers, and the gates around a call."""
