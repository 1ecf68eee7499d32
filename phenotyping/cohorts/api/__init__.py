"""The API endpoints for search, cohorts and reviews."""
