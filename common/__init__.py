"""Parts that every app uses and that hold no models."""
