"""Extraction of measurements such as "LVEF 20-25%" from text, and comparisons such as `LVEF <= 30` that match them."""
