"""Full-text search of notes. Callers apply access control and blinding to its results."""
