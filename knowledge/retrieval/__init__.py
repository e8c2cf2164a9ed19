"""From a version's Markdown to a search result: split, embed, index, search."""
