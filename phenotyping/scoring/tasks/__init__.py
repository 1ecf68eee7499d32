"""The job handlers of scoring. They load torch, so only workers import them."""
