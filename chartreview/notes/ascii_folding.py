"""The byte translation table with which search and duplicate detection normalise UTF-8 text.

The search index and the stored sketches depend on it, so a change needs a migration that rebuilds both.
"""


def _fold_byte(byte: int) -> int:
    character = chr(byte)
    if not character.isascii():
        return byte
    return ord(character.lower() if character.isalnum() else " ")


ASCII_FOLDING = bytes(map(_fold_byte, range(256)))
"""Lowercases ASCII letters, keeps digits and non-ASCII bytes, and turns every other byte into a space."""
