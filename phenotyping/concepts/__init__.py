"""A study's concept vocabularies, the mentions extracted from its notes, and each phenotype's concept dictionary."""
