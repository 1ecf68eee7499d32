"""Corrections: reviewers' statements that a span of a note is, or is not, evidence. Training uses them as hints."""
