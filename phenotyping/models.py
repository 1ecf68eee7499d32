"""Imports the models of the features that share the `phenotyping` app label, so that Django finds them."""

import phenotyping.classifiers.models
import phenotyping.concepts.models
import phenotyping.evaluation.models
import phenotyping.phrase_studies.models
import phenotyping.training.models  # noqa: F401
