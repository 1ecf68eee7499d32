"""The actions on cohorts and reviews."""
