"""Samples a round's charts: a simple random sample, or a stratified one that oversamples charts that meet a rule."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from annotations.rounds.models import SelectionMethod
from annotations.rounds.options import DEFAULT_RULE_FRACTION
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from chartreview.notes.queries import get_published_charts
from chartreview.records.criteria import find_matching_charts, list_comparisons
from chartreview.records.queries import get_encounters_by_chart
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Study

AGE_BAND_YEARS = 10
RULE_STRATUM = "meets the rule"


@dataclass(frozen=True)
class Enrichment:
    """How to oversample the charts that meet a rule's `conditions`."""

    conditions: Sequence[Mapping[str, Any]]
    rule_fraction: float = DEFAULT_RULE_FRACTION
    """The fraction of the sample that meets the rule."""
    match_controls: bool = False
    """Whether the other charts are frequency-matched to those by sex and age band."""

    def to_json(self) -> dict[str, Any]:
        """Return the value of `Round.enrichment`. The keys are stored and public, so they must not change."""
        return {"conditions": list(self.conditions), "share": self.rule_fraction, "matched": self.match_controls}


@dataclass
class ChartSample:
    """The charts of a new round, and the design from which their sampling weights follow."""

    strata: Mapping[int, Hashable] = field(default_factory=dict)
    """Maps a chart id to its stratum. A chart that is missing belongs to the stratum None."""
    chart_ids: list[int] = field(default_factory=list)
    """In the order in which raters get them."""
    inclusion_probabilities: dict[Hashable, float] = field(default_factory=dict)
    """By stratum."""
    picked_chart_ids: set[int] = field(default_factory=set)
    """The subset of `chart_ids` that was selected deliberately, outside the random sample."""
    selection: SelectionMethod = SelectionMethod.RANDOM


def list_sampling_frame(
    study: Study, eligible_charts: QuerySet[Chart], scope: NoteScope, size: int | None
) -> list[int]:
    """Return the ids of the `eligible_charts` that have a note in `scope`. Raise `UserError` if there are too few."""
    # Sorted by external id, so that a seed samples the same charts from any copy of the study.
    chart_ids = [chart_id for _, chart_id in sorted(eligible_charts.values_list("external_id", "pk"))]
    empty_chart_ids = scope.find_empty_charts(study, chart_ids)
    frame = [chart_id for chart_id in chart_ids if chart_id not in empty_chart_ids]
    if not frame:
        raise UserError("No chart is left for this round. Those in another main round, or with labels, are left out.")
    if size is not None and size > len(frame):
        raise UserError(f"Only {len(frame):,} charts are available for this round.")
    return frame


def draw_sample(
    study: Study,
    eligible_charts: QuerySet[Chart],
    size: int | None,
    enrichment: Enrichment | None,
    scope: NoteScope,
    rng: random.Random,
) -> ChartSample:
    """Sample `size` of the `eligible_charts` in random order, or all of them if `size` is None."""
    frame = list_sampling_frame(study, eligible_charts, scope, size)
    if enrichment is None:
        size = size or len(frame)
        return ChartSample(chart_ids=rng.sample(frame, size), inclusion_probabilities={None: size / len(frame)})
    if size is None:
        raise UserError("Say how many charts to draw. Taking them all leaves nothing to oversample.")
    return _draw_enriched_sample(study, frame, size, enrichment, scope, rng)


def draw_fraction(chart_ids: list[int], fraction: float, rng: random.Random) -> set[int]:
    return set(rng.sample(chart_ids, round(fraction * len(chart_ids))))


def _draw_enriched_sample(
    study: Study, frame: list[int], size: int, enrichment: Enrichment, scope: NoteScope, rng: random.Random
) -> ChartSample:
    """Sample the cases, which meet the rule, and then controls in proportion to the cases' demographic strata."""
    demographic_strata = _get_demographic_strata(study) if enrichment.match_controls else {}
    rule_strata = dict.fromkeys(find_matching_charts(study, enrichment.conditions, scope), RULE_STRATUM)
    sample = ChartSample(strata=demographic_strata | rule_strata)
    frames_by_stratum = defaultdict(list)
    for chart_id in frame:
        frames_by_stratum[sample.strata.get(chart_id)].append(chart_id)
    if RULE_STRATUM not in frames_by_stratum:
        advice = "" if list_comparisons(enrichment.conditions) else " Has the structured data been imported?"
        raise UserError(f"No available chart meets the rule.{advice}")

    _draw_from_stratum(sample, RULE_STRATUM, frames_by_stratum.pop(RULE_STRATUM), size * enrichment.rule_fraction, rng)
    case_counts = Counter(demographic_strata.get(chart_id) for chart_id in sample.chart_ids)
    control_count = size - case_counts.total()
    for stratum, stratum_frame in frames_by_stratum.items():
        target_count = control_count * case_counts[stratum] / case_counts.total()
        _draw_from_stratum(sample, stratum, stratum_frame, target_count, rng)
    rng.shuffle(sample.chart_ids)
    return sample


def _draw_from_stratum(
    sample: ChartSample, stratum: Hashable, frame: list[int], target_count: float, rng: random.Random
) -> None:
    """Add about `target_count` charts from `frame` to `sample`."""
    # At least one: weighted estimates cannot represent a stratum whose inclusion probability is 0.
    chart_count = min(len(frame), max(1, round(target_count)))
    sample.chart_ids += rng.sample(frame, chart_count)
    sample.inclusion_probabilities[stratum] = chart_count / len(frame)


def _get_demographic_strata(study: Study) -> dict[int, Hashable]:
    """Map each chart id to the sex and age band of the chart's first encounter."""
    strata: dict[int, Hashable] = {}
    for chart_id, encounters in get_encounters_by_chart(study, get_published_charts(study)).items():
        encounter = encounters[0]
        age_band = None if encounter.age is None else encounter.age // AGE_BAND_YEARS
        strata[chart_id] = (encounter.sex, age_band)
    return strata
