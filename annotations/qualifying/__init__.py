"""Qualifying rounds, which admit a candidate whose ratings agree with a senior's."""
