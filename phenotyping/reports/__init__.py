"""The model page and the study report, which combine evaluation with agreement, sharing and prevalence."""
