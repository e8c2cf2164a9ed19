"""Parts that every app uses and that hold no models."""

VERSION = "0.1.0"
