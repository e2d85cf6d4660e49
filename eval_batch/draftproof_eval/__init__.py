"""Evaluate a decision model on labelled cases."""
