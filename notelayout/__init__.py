"""The layout of a note's plain text: its lines, list items, table cells, headings, sections and checkboxes.

The note viewer and the engine's context rules share it, so it imports neither Django nor any other part of ChartReview.
Start at `layout`. Every offset counts code points of the original text.
"""
