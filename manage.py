#!/usr/bin/env python
"""The same entry point as the `vibefactory` command."""

from config.console import main

if __name__ == "__main__":
    main()
