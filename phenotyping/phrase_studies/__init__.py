"""Blind ratings of the top features of several models, as in Gehrmann et al. (2018)."""
