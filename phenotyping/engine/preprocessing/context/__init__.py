"""The ConText algorithm, which finds the tokens that are negated, about a relative, hypothetical, uncertain or past.

Start at `detector`. It matches the phrases of `triggers`, and then applies `trigger_scope`, `answers` and `sections`.
"""
