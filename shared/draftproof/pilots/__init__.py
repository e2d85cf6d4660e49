"""Rollout, editor sessions, and protocol jev-pilot-v1."""
