"""Structured data: encounters, codes, results and medications, and rules over them."""
