"""Evaluation cases: past failures, tried again with and without the rules."""
