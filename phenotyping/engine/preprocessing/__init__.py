"""Tokenization, assertion detection, and the encoding of symbols as batches of integer ids."""
