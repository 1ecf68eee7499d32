"""The rater's work: claiming a chart, submitting ratings, and deriving labels from them."""
