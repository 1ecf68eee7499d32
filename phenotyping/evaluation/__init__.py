"""Test-set evaluations, model comparisons, threshold targets, suspected label errors and global explanations."""
