"""Commands of lessons."""
