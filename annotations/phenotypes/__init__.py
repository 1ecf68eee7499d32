"""Phenotypes with their versioned definitions and answer scales, as every other feature reads them."""
