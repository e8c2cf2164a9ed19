"""The REST views of attempts and rules."""
