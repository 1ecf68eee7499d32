"""Importing labels and ratings from files, and undoing such imports."""
