"""The job handlers of model evaluation, which only workers import."""
