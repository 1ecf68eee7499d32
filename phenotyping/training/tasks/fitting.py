"""The one connection between a study's labels, hints and corrections and the engine's `Trainer`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from annotations.phenotypes.models import Phenotype
from phenotyping.corrections.queries import list_training_corrections
from phenotyping.engine.api import Hints
from phenotyping.engine.worker_api import FitResult, Trainer, TrainingExample
from phenotyping.scoring.tasks.documents import Heartbeat
from phenotyping.scoring.tasks.threads import limit_thread_count
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.hints import add_derived_terms, build_hints, build_phenotype_hints
from phenotyping.training.tasks.training_sets import TrainingSet, TrainingSetLoader

type FitProgressCallback = Callable[[float, float | None], None]
"""Takes the fraction completed and the latest loss, if any. It raises if the job has been stopped."""


class PhenotypeTrainer:
    """Fits one recipe to one phenotype after another, for training jobs, active learning and learning curves.

    The fit methods raise TooFewLabelsError if a class has too few patients, unless `allow_unvalidated` is set and the
    estimator accepts hints.
    """

    def __init__(
        self,
        recipe: Recipe,
        training_set_loader: TrainingSetLoader,
        *,
        seed: int,
        settings: dict[str, Any] | None = None,
        allow_unvalidated: bool = False,
    ) -> None:
        self.recipe = recipe
        self.settings = recipe.resolve_settings() if settings is None else settings
        self._training_set_loader = training_set_loader
        self._allow_unvalidated = allow_unvalidated
        self._trainer = Trainer(
            kind=recipe.kind,
            input=recipe.input,
            settings=self.settings,
            resources=training_set_loader.document_loader.resources,
            seed=seed,
        )

    def load_training_set(self, phenotype: Phenotype, heartbeat: Heartbeat = lambda: None) -> TrainingSet:
        """Return the training set of `phenotype`, with reviewers' corrections if the estimator accepts hints."""
        training_set = self._training_set_loader.load(phenotype, heartbeat)
        if not self.recipe.capabilities.accepts_hints:
            return training_set
        scope = self._training_set_loader.document_loader.scope
        return replace(training_set, corrections=list_training_corrections(phenotype, scope))

    def fit(self, training_set: TrainingSet, on_progress: FitProgressCallback) -> FitResult:
        hints = None
        if self.recipe.capabilities.accepts_hints:
            hints = build_hints(training_set.phenotype, training_set, training_set.corrections)
        return self._fit_examples(training_set.phenotype, training_set.examples, hints, on_progress)

    def fit_subset(
        self, training_set: TrainingSet, indices: Iterable[int], on_progress: FitProgressCallback
    ) -> FitResult:
        """Fit the examples at `indices`. Passages are not hints here, since they could come from the other examples."""
        phenotype = training_set.phenotype
        examples = [training_set.examples[index] for index in indices]
        return self._fit_examples(phenotype, examples, build_phenotype_hints(phenotype), on_progress)

    def _fit_examples(
        self,
        phenotype: Phenotype,
        examples: list[TrainingExample],
        hints: Hints | None,
        on_progress: FitProgressCallback,
    ) -> FitResult:
        limit_thread_count()
        if hints and self.recipe.capabilities.accepts_hints:
            hints = add_derived_terms(hints, phenotype, self._training_set_loader.document_loader)
        allowed_features = phenotype.dictionary if self.recipe.input == "dictionary" else self.recipe.vetted_features
        return self._trainer.fit(
            examples,
            on_progress,
            allowed_features=allowed_features,
            hints=hints,
            allow_unvalidated=self._allow_unvalidated,
        )
