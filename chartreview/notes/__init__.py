"""Notes and charts: reading files, importing, duplicates, search and the viewer."""
