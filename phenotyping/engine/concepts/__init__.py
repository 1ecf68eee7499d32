"""Dictionary-based extraction of clinical concepts from notes.

Start at `extractor`. It finds the terms of a `vocabulary` with `matching`, and gives each mention its ConText
modifiers. `default_vocabulary` and `readers` build vocabularies.
"""
