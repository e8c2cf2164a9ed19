"""Files of every kind, read into Markdown. Nothing here touches the database."""
