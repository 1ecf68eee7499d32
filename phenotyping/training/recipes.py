"""The recipe of a model: its estimator, input, settings and note scope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from chartreview.records.scope import NoteScope
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.engine.api import (
    INPUT_TITLES,
    Capabilities,
    get_capabilities,
    get_estimator_class,
    get_phrase_width_overrides,
    resolve_settings,
    sample_trial_settings,
)
from phenotyping.training.options import INPUT_OPTION, KIND_OPTION

PHRASE_WIDTHS = range(1, 6)
MAX_TITLE_LENGTH = 300
SETTING_TITLES = {"ngrams=1": "unigrams", "ngrams=2": "bigrams", "tfidf=no": "presence", "tfidf=yes": "TF-IDF"}


@dataclass(frozen=True)
class Recipe:
    """What to train. Constructing an invalid recipe raises UserError."""

    kind: str = KIND_OPTION.default
    input: str = INPUT_OPTION.default
    overrides: Mapping[str, str] = field(default_factory=dict)
    """The settings that differ from the estimator's defaults, as text."""
    note_scope: Mapping[str, Any] = field(default_factory=dict)
    """A `NoteScope` as JSON."""
    vetted_features: Sequence[str] | None = None
    """If set, the only features that the model may use."""

    def __post_init__(self) -> None:
        self.resolve_settings()

    def to_json(self) -> dict[str, Any]:
        """Return the form that job arguments store. Its keys never change."""
        return {
            "kind": self.kind,
            "input": self.input,
            "overrides": dict(self.overrides),
            "note_scope": dict(self.note_scope),
            "vetted_features": self.vetted_features,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Recipe:
        return cls(data["kind"], data["input"], data["overrides"], data["note_scope"], data["vetted_features"])

    @property
    def capabilities(self) -> Capabilities:
        return get_capabilities(self.kind, self.input)

    @property
    def scope(self) -> NoteScope:
        return NoteScope.from_json(self.note_scope)

    @property
    def title(self) -> str:
        title = get_estimator_class(self.kind).title
        if self.input != "words":
            title += f" on {INPUT_TITLES[self.input].lower()}"
        if self.vetted_features is not None:
            return f"{title}, vetted"
        pairs = [f"{key}={value}" for key, value in self.overrides.items() if key != "protocol"]
        details = [SETTING_TITLES.get(pair, pair) for pair in pairs]
        if self.scope:
            details.append(str(self.scope))
        if details:
            title += f" ({', '.join(details)})"
        return title[:MAX_TITLE_LENGTH]

    @convert_engine_errors()
    def resolve_settings(self, *, seed: int = 0, trial: int = 0) -> dict[str, Any]:
        """Return every setting's value. Those not overridden are the defaults in trial 0, and random in any other."""
        if trial:
            return sample_trial_settings(self.kind, self.overrides, self.input, seed=seed, trial=trial)
        return resolve_settings(self.kind, self.overrides, self.input)

    def expand_phrase_widths(self) -> list[Recipe]:
        """Return one recipe for each maximum phrase width, or only this one if it has no such setting."""
        if self.input != "words":
            return [self]
        recipes = []
        for width in PHRASE_WIDTHS:
            if width_overrides := get_phrase_width_overrides(self.kind, width):
                recipes.append(replace(self, overrides={**self.overrides, **width_overrides}))
        return recipes or [self]
