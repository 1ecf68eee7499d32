"""The job handlers of active learning, which only workers import."""
