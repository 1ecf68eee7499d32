"""The scope of each modifier over a text's tokens."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.preprocessing.context.matching import match_triggers
from phenotyping.engine.preprocessing.context.modifiers import ALL_MODIFIERS, NOT_AFFIRMED, Modifier
from phenotyping.engine.preprocessing.context.scopes import Scopes
from phenotyping.engine.preprocessing.context.sections import SECTION_KINDS, find_section_scopes, find_unticked_scopes
from phenotyping.engine.preprocessing.context.trie import NO_MATCHES, TriggerMatches
from phenotyping.engine.preprocessing.context.trigger_scope import ScopeDelimiters, TriggerScopes
from phenotyping.engine.preprocessing.positions import expand_ranges
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

# A trigger of these modifiers is ignored inside a term, as in "migraine without aura".
_MODIFIERS_OUTSIDE_TERMS = Modifier.NEGATED | Modifier.HYPOTHETICAL | Modifier.UNCERTAIN


class Reason(NamedTuple):
    """Why a span has `modifier`: the trigger, heading or checkbox between two offsets of `TokenizedText.string`."""

    modifier: Modifier
    trigger_start: int
    trigger_end: int


class ContextDetector:
    """Finds the tokens of `text` that are in the scope of each `Modifier`.

    `term_spans` are the sorted (start, end) offsets of matched terms.
    """

    def __init__(self, text: TokenizedText, term_spans: ArrayLike = ()) -> None:
        self._text = text
        # The first row is a sentinel, which gives every trigger a term that starts before it.
        self._term_spans = np.vstack([(-1, -1), np.reshape(term_spans, (-1, 2))])
        self._delimiters = ScopeDelimiters(text)
        self._matches_by_length = [self._exclude_across_sentences(matches) for matches in match_triggers(text)]
        self._results: dict[Modifier, tuple[Scopes, TriggerMatches]] = {}

    def get_token_flags(
        self, modifiers: Modifier = ALL_MODIFIERS, *, include_triggers: bool = False
    ) -> NDArray[np.uint8]:
        """Return a bit mask for each token: those of `modifiers` whose scope it is in, or optionally opens."""
        flags = np.zeros(self._text.token_count, np.uint8)
        for modifier in modifiers:
            scopes, triggers = self._find_scopes(modifier)
            flags[expand_ranges(scopes.starts, scopes.ends)] |= modifier.value
            if include_triggers:
                flags[expand_ranges(triggers.starts, triggers.ends)] |= modifier.value
        return flags

    def classify_spans(
        self, starts: ArrayLike, ends: ArrayLike, modifiers: Modifier = ALL_MODIFIERS
    ) -> NDArray[np.uint8]:
        """Return a bit mask for each character span: those of `modifiers` whose scope it overlaps."""
        start_tokens, end_tokens = self._text.find_token_ranges(np.asarray(starts), np.asarray(ends))
        span_indices = np.arange(len(start_tokens)).repeat((end_tokens - start_tokens).clip(0))
        flags = np.zeros(len(start_tokens), np.uint8)
        np.bitwise_or.at(flags, span_indices, self.get_token_flags(modifiers)[expand_ranges(start_tokens, end_tokens)])
        return flags

    def explain_span(self, start: int, end: int, modifiers: Modifier = NOT_AFFIRMED) -> Reason | None:
        """Return the first of `modifiers` whose scope or trigger the character span overlaps, and that trigger."""
        start_token, end_token = self._text.find_token_ranges(np.asarray(start), np.asarray(end))
        for modifier in modifiers:
            scopes, _ = self._find_scopes(modifier)
            is_in_scope = np.maximum(scopes.starts, start_token) < np.minimum(scopes.ends, end_token)
            rows = np.flatnonzero(is_in_scope | ((scopes.trigger_starts < end) & (start < scopes.trigger_ends)))
            if len(rows):
                nearest = rows[np.abs(scopes.trigger_starts[rows] - start).argmin()]
                return Reason(modifier, int(scopes.trigger_starts[nearest]), int(scopes.trigger_ends[nearest]))
        return None

    def _find_scopes(self, modifier: Modifier) -> tuple[Scopes, TriggerMatches]:
        """Return the scopes of `modifier`, and the phrases that open one. The result is cached."""
        if modifier not in self._results:
            text = self._text
            matches = self._exclude_unticked(self._select_longest(list(Modifier).index(modifier)))
            if modifier in _MODIFIERS_OUTSIDE_TERMS and len(self._term_spans) > 1:
                matches = self._exclude_inside_terms(matches)
            trigger_scopes = TriggerScopes(text, self._delimiters, matches)
            parts = [
                *trigger_scopes.iterate_scopes(),
                find_section_scopes(text, [SECTION_KINDS.get(modifier)], matches),
            ]
            if modifier is Modifier.NEGATED:
                parts.append(find_unticked_scopes(text))
            self._results[modifier] = Scopes.concatenate(parts), trigger_scopes.active_triggers
        return self._results[modifier]

    def _exclude_across_sentences(self, matches: TriggerMatches) -> TriggerMatches:
        """Drop a match such as "no change" where "no" ends one line and "Change" starts the next sentence."""
        if not len(matches.starts) or matches.ends[0] - matches.starts[0] == 1:
            return matches
        boundaries = self._delimiters.boundaries.find_next(self._text.starts[matches.starts])
        return matches.select(boundaries >= self._text.starts[matches.ends - 1])

    def _exclude_unticked(self, matches: TriggerMatches) -> TriggerMatches:
        """Drop the matches in the label of an unticked box, such as the "No" of "Asthma: No [ ] Yes [X]"."""
        labels: IndexArray = np.array([box.label for box in self._text.layout.checkboxes if not box.is_ticked], np.intp)
        if not len(labels):
            return matches
        is_inside = labels.ravel().searchsorted(self._text.starts[matches.starts], "right") % 2 == 1
        return matches.select(~is_inside)

    def _exclude_inside_terms(self, matches: TriggerMatches) -> TriggerMatches:
        term_starts, term_ends = self._term_spans.T
        preceding_terms = term_starts.searchsorted(self._text.starts[matches.starts], "right") - 1
        return matches.select(self._text.ends[matches.ends - 1] > term_ends[preceding_terms])

    def _select_longest(self, modifier_index: int) -> TriggerMatches:
        """Return one modifier's matches in text order. Of two that overlap, keep the longer, and then the earlier."""
        is_matched = np.zeros(self._text.token_count, bool)
        selections = [NO_MATCHES]
        for matches in reversed(self._matches_by_length):
            matches = matches._replace(roles=matches.roles[:, modifier_index])
            matches = matches.select(np.flatnonzero(matches.roles > 0))
            matches = matches.select(~is_matched[matches.starts] & ~is_matched[matches.ends - 1])
            previous_ends = np.concatenate([[0], matches.ends[:-1]])
            matches = matches.select(matches.starts >= previous_ends)
            is_matched[expand_ranges(matches.starts, matches.ends)] = True
            selections.append(matches)
        selected = TriggerMatches(*map(np.concatenate, zip(*selections, strict=True)))
        return selected.select(selected.starts.argsort(kind="stable"))
