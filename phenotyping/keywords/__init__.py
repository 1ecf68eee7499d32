"""Ranking of charts by a phenotype's keywords, and suggestions of related words. Neither needs labels or a model."""
