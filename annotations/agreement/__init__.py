"""Inter-rater agreement coefficients, and the pages that show who gave which rating."""
