"""Rounds whose next charts are picked by active learning, and learning curves."""
