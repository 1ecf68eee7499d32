"""Searching notes, saving cohorts of charts, and reviewing their phenotypes with model output in view."""
