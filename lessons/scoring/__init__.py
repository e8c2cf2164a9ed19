"""How each rule fares in a line: its counters, confidence, cooling and retirement."""
