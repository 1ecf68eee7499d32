"""Matching of a vocabulary's terms in tokenized text. Start at `matcher`."""
