"""The insights page: figures on a line's errors, runs and rules, and the rows behind them."""
