"""Knowledge bases and documents, from upload to search."""
