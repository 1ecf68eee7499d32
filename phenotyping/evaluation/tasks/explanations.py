"""The job that computes global explanations: feature weights, and the top phrases in the positive training charts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from annotations.labels.queries import get_settled_labels
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.notes.models import Split
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_note_ids_by_chart, get_ready_models
from phenotyping.engine.api import (
    Document,
    FeatureWeight,
    Highlight,
    Resources,
    SharingPolicy,
    get_capabilities,
    unpack_highlights,
)
from phenotyping.engine.worker_api import Scorer, find_salient_phrases
from phenotyping.evaluation.explanations import RankedPhrase
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.evaluation.signals import global_explanations_stored
from phenotyping.scoring.tasks.documents import DocumentLoader, load_classifier
from phenotyping.scoring.tasks.predictions import iter_chart_batches

MAX_PHRASE_COUNT = 20
MAX_CANDIDATE_COUNT = 500
OCCURRENCES_PER_PHRASE = 5
FEATURES_PER_SIGN = 40
MIN_SALIENT_LOG_ODDS = 1.0

type Words = tuple[str, ...]


@convert_engine_errors()
def run_global_explanation(run: JobRun) -> None:
    """Store a global explanation for each of the job's models that has none."""
    models = list(get_ready_models(run.job.study).filter(pk__in=run.job.arguments["models"]))
    for index, model in enumerate(models):
        if GlobalExplanation.objects.filter(model=model).exists():
            continue
        stage = ProgressStage(run, f"Reading what {model} learned", index / len(models), (index + 1) / len(models))
        explanation = _explain_model(stage, model)
        with run.transaction():
            explanation.save()
    with run.transaction():
        global_explanations_stored.send(GlobalExplanation, job=run.job, models=models)
        run.finish([f"Read what {len(models)} of the models learned."])


class PhraseOccurrence(NamedTuple):
    weight: float
    chart_id: int
    note_id: int
    start: int
    end: int


class PhraseAggregator:
    """Groups highlights by their words, ignoring case and punctuation, and ranks the groups."""

    def __init__(self) -> None:
        self._occurrences: dict[Words, list[PhraseOccurrence]] = defaultdict(list)
        self._texts: dict[Words, str] = {}

    def add_highlights(
        self, chart_id: int, note_ids: Sequence[int], documents: Sequence[Document], highlights: list[Highlight]
    ) -> None:
        """Add one chart's `highlights`, whose `note` field is an index into `note_ids` and `documents`."""
        for note_index, start, end, weight, _ in highlights:
            text = " ".join(documents[note_index].text[start:end].lower().split())
            if words := tuple(re.findall(r"\w+", text)):
                self._texts.setdefault(words, text)
                self._occurrences[words].append(PhraseOccurrence(weight, chart_id, note_ids[note_index], start, end))

    def rank_phrases(self, aggregate: Callable[[Iterable[float]], float]) -> list[RankedPhrase]:
        """Return the top phrases by the `aggregate` of their weights.

        A phrase is omitted if its words are a subset or a superset of those of a higher-ranked phrase.
        """
        scores = {
            words: aggregate(occurrence.weight for occurrence in occurrences)
            for words, occurrences in self._occurrences.items()
        }
        candidates = sorted(scores, key=lambda words: (-round(scores[words], 4), -len(self._occurrences[words])))
        selected: list[Words] = []
        for words in candidates[:MAX_CANDIDATE_COUNT]:
            is_redundant = any(set(words) <= set(other) or set(other) <= set(words) for other in selected)
            if not is_redundant:
                selected.append(words)
            if len(selected) == MAX_PHRASE_COUNT:
                break
        return [self._build_phrase(words, scores[words]) for words in selected]

    def _build_phrase(self, words: Words, score: float) -> RankedPhrase:
        occurrences = sorted(self._occurrences[words], reverse=True)
        return RankedPhrase(
            text=self._texts[words],
            score=score,
            charts=len({occurrence.chart_id for occurrence in occurrences}),
            places=[
                (occurrence.chart_id, occurrence.note_id, occurrence.start, occurrence.end)
                for occurrence in occurrences[:OCCURRENCES_PER_PHRASE]
            ],
        )


def _explain_model(stage: ProgressStage, model: TrainedModel) -> GlobalExplanation:
    study = stage.run.job.study
    loader = DocumentLoader.for_model(model)
    classifier, folds_by_patient = load_classifier(model)
    scorer = Scorer([classifier], loader.resources)
    has_gradients = model.capabilities.has_gradients
    labels = get_settled_labels(study).filter(phenotype=model.phenotype, chart__patient__split=Split.TRAIN)
    positive_chart_ids = frozenset(labels.filter(positive=True).values_list("chart", flat=True))

    contributions = PhraseAggregator()
    saliencies = PhraseAggregator()
    scored_count = 0
    for batch in iter_chart_batches(study, positive_chart_ids):
        stage(scored_count / len(positive_chart_ids))
        documents = loader.load_charts({chart_id: last_note_id for chart_id, _, last_note_id in batch})
        folds = [folds_by_patient.get(str(patient_id)) for _, patient_id, _ in batch]
        notes_by_chart = get_note_ids_by_chart(documents)
        charts = list(documents.values())
        [scores] = scorer.score(charts, [folds])
        packed_windows = find_salient_phrases(classifier, loader.resources, charts, folds) if has_gradients else None
        for index, chart_id in enumerate(documents):
            note_ids = [note_id for note_id, _ in notes_by_chart[chart_id]]
            highlights = unpack_highlights(scores[index].highlights)
            evidence = [highlight for highlight in highlights if highlight.weight > 0 and not highlight.echo]
            contributions.add_highlights(chart_id, note_ids, charts[index], evidence)
            if packed_windows:
                windows = _filter_strong_windows(unpack_highlights(packed_windows[index]), evidence)
                saliencies.add_highlights(chart_id, note_ids, charts[index], windows)
        scored_count += len(batch)

    features = classifier.list_features()
    return GlobalExplanation(
        model=model,
        features=None if features is None else _build_feature_rows(model, features, loader.resources),
        by_contribution=contributions.rank_phrases(sum),
        by_saliency=saliencies.rank_phrases(max) if has_gradients else None,
    )


def _filter_strong_windows(windows: list[Highlight], evidence: list[Highlight]) -> list[Highlight]:
    """Keep the `windows` that overlap strong `evidence`. The gradient is as large where a filter barely fires."""
    strong_evidence = [highlight for highlight in evidence if highlight.weight >= MIN_SALIENT_LOG_ODDS]
    return [window for window in windows if any(_is_overlapping(window, highlight) for highlight in strong_evidence)]


def _is_overlapping(first: Highlight, second: Highlight) -> bool:
    return first.note == second.note and first.start < second.end and second.start < first.end


def _build_feature_rows(
    model: TrainedModel, features: list[FeatureWeight], resources: Resources
) -> list[tuple[str, str, float]]:
    """Return (name, title, weight) for the highest and lowest of `features`, which are in descending order of weight.

    An estimator whose word features can be vetted is sparse, and lists all of its features on every input.
    """
    if get_capabilities(model.kind, "words").sharing != SharingPolicy.AFTER_VETTING:
        lowest_features = features[FEATURES_PER_SIGN:][-FEATURES_PER_SIGN:]
        features = features[:FEATURES_PER_SIGN] + [feature for feature in lowest_features if feature.weight < 0]
    return [(feature.name, _get_feature_title(feature, resources), feature.weight) for feature in features]


def _get_feature_title(feature: FeatureWeight, resources: Resources) -> str:
    concepts = resources.vocabulary.concepts if resources.vocabulary else {}
    if feature.concept not in concepts:
        return feature.name
    name = concepts[feature.concept].name
    return f"{name} (negated)" if feature.negated else name
