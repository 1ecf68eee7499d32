"""The ranked charts that one user may see, with snippets and viewer marks for their mentions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from annotations.blinding import READER_ROLES, get_unblinded_charts, is_blinded
from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.notes.search.hits import MAX_MARKS_PER_NOTE, MAX_SNIPPETS_PER_CHART, SNIPPET_CONTEXT_LENGTH
from chartreview.notes.viewer import Excerpt, Mark, build_excerpt
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from phenotyping.classifiers.queries import get_external_ids_by_chart
from phenotyping.corrections.reasons import describe_uncounted_spans
from phenotyping.keywords.mentions import TermMention, find_term_mentions
from phenotyping.keywords.ranking import KeywordRanking


class MentionSnippet(NamedTuple):
    note_id: str
    """The note's external id."""
    mention: TermMention
    excerpt: Excerpt

    def overlaps(self, other: MentionSnippet) -> bool:
        return self.note_id == other.note_id and abs(self.mention.start - other.mention.start) < SNIPPET_CONTEXT_LENGTH


class ChartMatch(NamedTuple):
    """One row of the list of matches. `chart_id` and `patient_id` are external ids."""

    pk: int
    chart_id: str
    patient_id: str
    is_affirmed: bool
    snippets: list[MentionSnippet]


@dataclass
class KeywordMatches:
    """The charts of `ranking` to which `actor` is not blinded.

    The chart page navigates through them with `query_string`, `list_url` and `get_neighbours`.
    """

    actor: Actor
    ranking: KeywordRanking

    def __post_init__(self) -> None:
        self.actor.require_role(*READER_ROLES)

    @cached_property
    def chart_pks(self) -> list[int]:
        """In order of descending score, so the charts with an affirmed mention come first."""
        if not is_blinded(self.actor):
            return list(self.ranking.scores)
        unblinded_pks = set(get_unblinded_charts(self.actor).values_list("pk", flat=True))
        return [chart_pk for chart_pk in self.ranking.scores if chart_pk in unblinded_pks]

    @property
    def affirmed_count(self) -> int:
        return sum(self.ranking.scores[chart_pk] > 0 for chart_pk in self.chart_pks)

    @property
    def non_affirmed_count(self) -> int:
        return len(self.chart_pks) - self.affirmed_count

    @property
    def query_string(self) -> str:
        return urlencode({"keywords": self.ranking.phenotype.pk})

    @property
    def list_url(self) -> str:
        return reverse("keywords", args=[self.actor.study.pk, self.ranking.phenotype.pk])

    def get_neighbours(self, chart_pk: int) -> tuple[int | None, int | None]:
        """Return the primary keys of the previous and the next chart."""
        if chart_pk not in self.chart_pks:
            return None, None
        padded_pks = [None, *self.chart_pks, None]
        index = padded_pks.index(chart_pk)
        return padded_pks[index - 1], padded_pks[index + 1]

    def read_matches(self, chart_pks: Sequence[int]) -> list[ChartMatch]:
        """Return the rows for a page of `self.chart_pks`, and record the search and the reading in the audit trail."""
        record_event(self.actor, "notes.searched", terms=len(self.ranking.counts))
        if chart_pks:
            record_event(self.actor, "notes.read", charts=chart_pks)
        external_ids = get_external_ids_by_chart(chart_pks)
        snippets = self._find_snippets(chart_pks)
        return [ChartMatch(pk, *external_ids[pk], self.ranking.scores[pk] > 0, snippets[pk]) for pk in chart_pks]

    def build_marks(self, notes: Sequence[Note]) -> Iterator[Mark]:
        batch_mentions = find_term_mentions([note.text for note in notes], self.ranking.counts)
        batch_mentions = [_remove_overlaps(mentions)[:MAX_MARKS_PER_NOTE] for mentions in batch_mentions]
        # A mention's first character decides whether it is affirmed.
        uncounted_spans = [
            (note.pk, mention.start, mention.start + 1)
            for note, mentions in zip(notes, batch_mentions, strict=True)
            for mention in mentions
            if not mention.is_affirmed
        ]
        reasons = describe_uncounted_spans(uncounted_spans, {note.pk: note.text for note in notes})
        for note, mentions in zip(notes, batch_mentions, strict=True):
            for mention in mentions:
                reason = reasons.get((note.pk, mention.start, mention.start + 1), "Not counted")
                yield Mark(
                    note=note.pk,
                    start=mention.start,
                    end=mention.end,
                    group="search",
                    colour=0,
                    symbol="",
                    style="hit" if mention.is_affirmed else "hit denied",
                    title="Keyword match" if mention.is_affirmed else reason,
                )

    def _find_snippets(self, chart_pks: Collection[int]) -> dict[int, list[MentionSnippet]]:
        snippets_by_chart: dict[int, list[MentionSnippet]] = {chart_pk: [] for chart_pk in chart_pks}
        notes = get_published_notes(self.actor.study, avoid_study_index=True).filter(chart__in=chart_pks)
        for batch in iterate_note_batches(notes):
            rows = list(batch.values_list("chart", "external_id", "text"))
            batch_mentions = find_term_mentions([text for _, _, text in rows], self.ranking.counts)
            for (chart_pk, note_id, text), mentions in zip(rows, batch_mentions, strict=True):
                candidates = snippets_by_chart[chart_pk]
                for mention in _remove_overlaps(mentions):
                    excerpt = build_excerpt(text, mention.start, mention.end, SNIPPET_CONTEXT_LENGTH)
                    candidates.append(MentionSnippet(note_id, mention, excerpt))
                snippets_by_chart[chart_pk] = self._select_snippets(candidates)
        return snippets_by_chart

    def _select_snippets(self, candidates: list[MentionSnippet]) -> list[MentionSnippet]:
        """Return the best non-overlapping `candidates`: affirmed mentions first, then by descending term weight."""

        def get_sort_key(snippet: MentionSnippet) -> tuple[bool, float]:
            return not snippet.mention.is_affirmed, -self.ranking.term_weights[snippet.mention.term]

        selected: list[MentionSnippet] = []
        for snippet in sorted(candidates, key=get_sort_key):
            if len(selected) < MAX_SNIPPETS_PER_CHART and not any(map(snippet.overlaps, selected)):
                selected.append(snippet)
        return selected


def _remove_overlaps(mentions: list[TermMention]) -> list[TermMention]:
    """Of two overlapping mentions, keep the earlier, and then the longer."""
    selected: list[TermMention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not selected or selected[-1].end <= mention.start:
            selected.append(mention)
    return selected
