"""Imports the features' `models` modules, so that Django registers their models."""

import annotations.importing.models
import annotations.labels.models
import annotations.phenotypes.models
import annotations.rating.models
import annotations.rounds.models  # noqa: F401
