"""What owners do with many rules at once: exchange, merge, compare and roll back, and the weekly list."""
