"""Importing a roster of encounters, or their codes, results or medications, and undoing such an import."""
