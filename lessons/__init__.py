"""Attempts, the rules mined from them, and evaluations."""
