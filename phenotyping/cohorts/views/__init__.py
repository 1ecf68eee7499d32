"""The pages for search, cohorts and reviews."""
