"""Rounds: sampling charts, assigning raters and keeping the questions current."""
