"""Stored classifiers, their predictions, and the word vectors that they read notes with."""
