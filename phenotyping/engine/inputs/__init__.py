"""Inputs, which encode notes as sequences of symbols (words, characters or concepts) aligned with their tokens."""
