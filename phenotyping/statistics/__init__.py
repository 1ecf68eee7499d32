"""Pure statistical functions for evaluating classifiers and estimating prevalence, without Django or torch."""
