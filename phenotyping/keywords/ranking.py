"""Ranking of charts by BM25 without length normalization. A score orders charts, and is not a probability."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotations.phenotypes.models import Phenotype
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from phenotyping.keywords.counting import MentionCounts, compute_current_counts, get_last_note_id, get_stored_counts
from phenotyping.keywords.terms import get_term_weights

BM25_K1 = 1.2  # Term frequency saturation, at its usual value


def compute_keyword_scores(
    actor: Actor, phenotype: Phenotype, on_progress: Callable[[float], None] = lambda fraction: None
) -> dict[int, float]:
    """Return the score of each chart with an affirmed mention, by primary key and highest first. Blinding is ignored.

    This reads all notes that are not counted yet, which is slow in a large study, so call it only from a job.
    """
    ranking = KeywordRanking(phenotype, compute_current_counts(actor, get_term_weights(phenotype), on_progress))
    return {chart_pk: score for chart_pk, score in ranking.scores.items() if score}


@dataclass(frozen=True)
class KeywordRanking:
    phenotype: Phenotype
    counts: Mapping[str, MentionCounts]
    """The counts of each of the phenotype's terms."""

    @classmethod
    def from_stored_counts(cls, phenotype: Phenotype) -> KeywordRanking:
        """Build a ranking without reading any note. It may not be complete."""
        return cls(phenotype, get_stored_counts(phenotype.study, get_term_weights(phenotype)))

    @cached_property
    def is_complete(self) -> bool:
        """Whether every term is counted in every note."""
        last_note_id = get_last_note_id(self.phenotype.study)
        return all(counts.last_note_id >= last_note_id for counts in self.counts.values())

    @cached_property
    def document_frequencies(self) -> dict[str, int]:
        """The number of charts with an affirmed mention of each term. A term that was never counted is omitted."""
        frequencies = {}
        for term, counts in self.counts.items():
            if counts.last_note_id:
                affirmed_rows = counts.rows[counts.rows["affirmed"] > 0]
                frequencies[term] = len(np.unique(affirmed_rows["chart"]))
        return frequencies

    @cached_property
    def term_weights(self) -> dict[str, float]:
        """Each term's query weight multiplied by its inverse document frequency."""
        chart_count = get_published_charts(self.phenotype.study).count()
        return {
            term: weight * float(np.log((chart_count + 1) / (self.document_frequencies.get(term, 0) + 0.5)))
            for term, weight in get_term_weights(self.phenotype).items()
        }

    @cached_property
    def scores(self) -> dict[int, float]:
        """The score of each chart with a mention, highest first. It is 0 if none of the mentions is affirmed."""
        chart_columns = [counts.rows["chart"] for counts in self.counts.values()]
        chart_pks = np.unique(np.concatenate([np.zeros(0, int), *chart_columns]))
        scores = np.zeros(len(chart_pks))
        for term, counts in self.counts.items():
            chart_indices = chart_pks.searchsorted(counts.rows["chart"])
            term_frequencies = np.bincount(chart_indices, weights=counts.rows["affirmed"], minlength=len(chart_pks))
            scores += self.term_weights[term] * term_frequencies / (term_frequencies + BM25_K1)
        order = np.argsort(-scores, kind="stable")
        return dict(zip(chart_pks[order].tolist(), scores[order].tolist(), strict=True))
