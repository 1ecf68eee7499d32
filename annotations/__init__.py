"""Phenotypes, rounds, ratings, labels, adjudication and inter-rater agreement."""
