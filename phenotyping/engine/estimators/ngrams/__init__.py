"""Code shared by the estimators that represent a chart as a bag of n-grams."""
