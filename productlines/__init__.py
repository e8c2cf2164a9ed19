"""Product lines, roles, tokens, and the scoped bases that keep lines apart."""
