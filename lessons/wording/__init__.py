"""Reads sentences and diffs, in English and Chinese. Nothing here touches the database."""
