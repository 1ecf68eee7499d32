"""The range of tokens that each trigger applies to within its sentence, computed for all triggers at once."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from notelayout.headings import SectionKind
from phenotyping.engine.arrays import BoolArray, IndexArray
from phenotyping.engine.preprocessing.context import answers
from phenotyping.engine.preprocessing.context.scopes import Scopes
from phenotyping.engine.preprocessing.context.sections import find_section_scopes
from phenotyping.engine.preprocessing.context.trie import NO_MATCHES, TriggerMatches
from phenotyping.engine.preprocessing.context.triggers import TriggerRole
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.positions import MAX_POSITION, SortedPositions
from phenotyping.engine.preprocessing.sentences import find_boundaries
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

_MAX_LIST_ITEM_TOKENS = 14
_MAX_LIST_TOKENS = 120
_MAX_SHORT_FORWARD_TOKENS = 4
_MAX_BACKWARD_TOKENS = 10
_MAX_ANTECEDENT_TOKENS = 20
_MAX_SEPARATOR_TOKENS = 60  # Each dot of a dotted line is a token.

_NO_DELIMITER, _COMMA, _COLON, _CONJUNCTION, _DISJUNCTION, _LINKING_VERB = range(6)
_DELIMITER_BY_WORD = {
    ",": _COMMA,
    ":": _COLON,
    **dict.fromkeys(("and", "y", "e"), _CONJUNCTION),
    **dict.fromkeys(("or", "nor", "o", "ni", "ou", "nem", "oder"), _DISJUNCTION),
    **dict.fromkeys(("is", "are", "was", "were", "been", "remains", "remained"), _LINKING_VERB),
    **dict.fromkeys(("es", "son", "fue", "fueron"), _LINKING_VERB),
}
_DELIMITER_BY_FORM = MemoizedFunction(lambda form: _DELIMITER_BY_WORD.get(form.lower(), _NO_DELIMITER))
# A colon after one of these introduces a list, and is not the label of another field.
_LIST_INTRODUCTIONS = frozenset(
    (
        *("following", "symptoms", "of", "for", "to", "as", "include", "includes", "including", "have", "has"),
        *("develop", "develops", "experience", "experiences", "notice", "de", "suivants", "siguientes", "seguintes"),
    )
)


class ScopeDelimiters:
    """The positions in `text` that can limit the scope of any modifier.

    They are token indices, except that `boundaries` and parentheses are character offsets.
    """

    def __init__(self, text: TokenizedText) -> None:
        self._text = text
        token_delimiters = text.encode_tokens(_DELIMITER_BY_FORM.__getitem__)
        indices = np.flatnonzero(token_delimiters > 0)
        delimiters = token_delimiters[indices]
        commas = indices[delimiters == _COMMA]
        colons = indices[delimiters == _COLON]
        introduces_list = text.encode_tokens(_LIST_INTRODUCTIONS.__contains__, colons - 1) > 0
        self.boundaries = find_boundaries(text)
        self.commas = SortedPositions(commas)
        self.list_final_commas = SortedPositions(commas[np.diff(commas, append=MAX_POSITION) > _MAX_LIST_ITEM_TOKENS])
        self.colons = SortedPositions(colons)
        self.label_colons = SortedPositions(colons[~introduces_list])
        self.list_colons = SortedPositions(colons[introduces_list])
        self.conjunctions = SortedPositions(indices[(delimiters == _CONJUNCTION) | (delimiters == _DISJUNCTION)])
        self.disjunctions = SortedPositions(indices[delimiters == _DISJUNCTION])
        self.linking_verbs = SortedPositions(indices[delimiters == _LINKING_VERB])
        self.opening_parentheses = SortedPositions(np.flatnonzero(text.code_points == ord("(")))
        self.closing_parentheses = SortedPositions(np.flatnonzero(text.code_points == ord(")")))

    @cached_property
    def heading_starts(self) -> SortedPositions:
        """The first token of each heading. In flattened text, no other boundary precedes it."""
        offsets = np.array([heading.start for heading in self._text.layout.headings], np.intp)
        return SortedPositions(self._text.starts.searchsorted(offsets))

    def is_in_problem_list(self, tokens: IndexArray) -> BoolArray:
        """Return whether each of `tokens` is in a section that lists the patient's diagnoses."""
        sections = find_section_scopes(self._text, (SectionKind.HISTORY, SectionKind.PROBLEMS), NO_MATCHES)
        return np.asarray(sections.starts.searchsorted(tokens, "right") > sections.ends.searchsorted(tokens, "right"))


class TriggerScopes:
    """The scopes of `matches`, which are the non-overlapping triggers of one modifier in text order."""

    def __init__(self, text: TokenizedText, delimiters: ScopeDelimiters, matches: TriggerMatches) -> None:
        self._text = text
        self._delimiters = delimiters
        triggers = matches.select(matches.has_role(TriggerRole.WITH_SCOPE))
        triggers = triggers.select(~triggers.has_role(TriggerRole.ATTACHED) | _is_attached(text, triggers))
        is_answer = answers.detect_answers(text, triggers)
        # A word such as "none" is a trigger only as an answer.
        is_active = is_answer | (triggers.roles != TriggerRole.ANSWER.value) | (triggers.ends - triggers.starts > 1)
        self.active_triggers = triggers.select(is_active)
        self._is_answer = is_answer[is_active]
        excluded = matches.select(matches.has_role(TriggerRole.TERMINATE))
        included = matches.select(matches.has_role(TriggerRole.TERMINATE_AFTER))
        self._terminators = SortedPositions(
            np.sort(np.concatenate([excluded.starts, excluded.ends - 1, included.ends - 1]))
        )

    def iterate_scopes(self) -> Iterator[Scopes]:
        """Yield all scopes, in one group per rule."""
        text = self._text
        answer_triggers = self.active_triggers.select(self._is_answer)
        yield self._extend_to_antecedent(answer_triggers, _MAX_BACKWARD_TOKENS)
        # An answer such as "never smoked" can contain the finding.
        yield Scopes.from_triggers(text, answer_triggers.starts, answer_triggers.ends, answer_triggers)

        triggers = self._resolve_directions(self.active_triggers.select(~self._is_answer))
        self_contained = triggers.select(triggers.has_role(TriggerRole.SELF_CONTAINED))
        yield Scopes.from_triggers(text, self_contained.starts, self_contained.ends, self_contained)
        anaphoric = triggers.select(triggers.has_role(TriggerRole.ANAPHORIC))
        yield self._extend_to_antecedent(anaphoric, _MAX_ANTECEDENT_TOKENS)
        for role, max_tokens in ((TriggerRole.BACKWARD, _MAX_BACKWARD_TOKENS), (TriggerRole.SUFFIX, 1)):
            backward = triggers.select(triggers.has_role(role))
            yield self._extend_backward(backward, backward.starts, text.starts[backward.starts], max_tokens)
        yield self._extend_forward(triggers)

    def _resolve_directions(self, matches: TriggerMatches) -> TriggerMatches:
        """Return `matches` with a backward, suffix or forward role added to each bidirectional trigger."""
        text = self._text
        rows = np.flatnonzero(matches.has_role(TriggerRole.BIDIRECTIONAL))
        starts = matches.starts[rows]
        end_offsets = text.ends[matches.ends[rows] - 1].tolist()
        logical_text = text.layout.logical_text
        ends_clause = np.array([bool(answers.CLAUSE_END.match(logical_text, offset)) for offset in end_offsets], bool)
        follows_verb = (self._delimiters.linking_verbs.find_next(starts - 1) == starts - 1) & ~text.starts_note(starts)
        is_backward = follows_verb | ends_clause
        # In "HIV negative man" and "node-negative cancer", the trigger applies only to the word before it.
        is_hyphenated = text.code_points[text.starts[starts] - 1] == ord("-")
        follows_abbreviation = text.encode_tokens(_is_abbreviation, starts - 1) > text.encode_tokens(
            str.isupper, starts
        )
        is_adjacent = text.starts[starts] - text.ends[starts - 1] == 1
        is_suffix = (is_hyphenated | follows_abbreviation) & is_adjacent

        roles = matches.roles.copy()
        other_roles = np.where(is_suffix, TriggerRole.SUFFIX, TriggerRole.SHORT_FORWARD)
        roles[rows] |= np.where(is_backward, TriggerRole.BACKWARD, other_roles).astype(np.int32)
        roles[rows[ends_clause]] &= ~TriggerRole.FORWARD.value
        return matches._replace(roles=roles)

    def _get_max_forward_ends(self, triggers: TriggerMatches) -> IndexArray:
        """Return the end of the longest scope that its role allows each of `triggers`."""
        starts = triggers.ends
        covers_list = triggers.has_role(TriggerRole.FORWARD | TriggerRole.QUALIFIER)
        delimiters = self._delimiters
        next_commas = delimiters.commas.find_next(starts)
        has_several_items = next_commas - starts < _MAX_LIST_ITEM_TOKENS
        last_item_starts = np.where(has_several_items, delimiters.list_final_commas.find_next(starts) + 1, starts)
        list_ends = np.minimum(last_item_starts + _MAX_LIST_ITEM_TOKENS, starts + _MAX_LIST_TOKENS)
        is_short = triggers.has_role(TriggerRole.SHORT_FORWARD | TriggerRole.ANSWER)
        short_ends = np.minimum(next_commas, starts + np.where(is_short, _MAX_SHORT_FORWARD_TOKENS, 1))
        return np.where(covers_list, list_ends, short_ends)

    def _extend_forward(self, triggers: TriggerMatches) -> Scopes:
        """Return scopes up to the first terminator, boundary, heading, closing parenthesis or label."""
        text = self._text
        delimiters = self._delimiters
        # Without a prompt, the first token of an answer such as "never smoked" acts as a short forward trigger.
        is_unprompted = triggers.roles == TriggerRole.ANSWER.value
        is_forward = is_unprompted | triggers.has_role(TriggerRole.ANY_FORWARD)
        triggers = triggers._replace(ends=np.where(is_unprompted, triggers.starts + 1, triggers.ends)).select(
            is_forward
        )
        starts = triggers.ends
        ends = self._get_max_forward_ends(triggers)
        ends = np.minimum.reduce(
            [ends, self._terminators.find_next(starts), delimiters.heading_starts.find_next(starts)]
        )

        start_offsets = text.ends[starts - 1]
        end_offsets = self._find_forward_boundaries(triggers)
        closing_offsets = delimiters.closing_parentheses.find_next(start_offsets)
        is_in_parentheses = closing_offsets < delimiters.opening_parentheses.find_next(start_offsets)
        end_offsets = np.where(is_in_parentheses, np.minimum(end_offsets, closing_offsets), end_offsets)
        ends = np.minimum(ends, text.starts.searchsorted(end_offsets))

        # The token before a later colon is the label of another field.
        colons = delimiters.label_colons.find_next(starts + 2)
        ends = np.where(colons < ends, colons - 1, ends)
        ends = self._limit_qualifiers(triggers, ends)
        return Scopes.from_triggers(text, starts, self._extend_over_lists(starts, ends), triggers)

    def _find_forward_boundaries(self, triggers: TriggerMatches) -> IndexArray:
        """Return the offset of the boundary after each trigger. An answer in a table's first column skips one."""
        text = self._text
        start_offsets = text.starts[triggers.starts]
        end_offsets = text.ends[triggers.ends - 1]
        boundaries = self._delimiters.boundaries.find_next(end_offsets)
        is_alone = triggers.has_role(TriggerRole.ANSWER) & (text.starts.searchsorted(boundaries) == triggers.ends)
        for row in np.flatnonzero(is_alone & (triggers.ends < text.token_count)).tolist():
            if answers.is_leading_answer(text.layout.logical_text, start_offsets[row], end_offsets[row]):
                [boundaries[row]] = self._delimiters.boundaries.find_next(text.starts[triggers.ends[[row]]])
        return boundaries

    def _limit_qualifiers(self, triggers: TriggerMatches, ends: IndexArray) -> IndexArray:
        """End the scope of "without" at the next comma in a list of diagnoses, unless an "or" follows."""
        rows = np.flatnonzero(triggers.has_role(TriggerRole.QUALIFIER))
        rows = rows[self._delimiters.disjunctions.find_next(triggers.ends[rows]) >= ends[rows]]
        if len(rows):
            rows = rows[self._delimiters.is_in_problem_list(triggers.starts[rows])]
            ends[rows] = np.minimum(ends[rows], self._delimiters.commas.find_next(triggers.ends[rows]))
        return ends

    def _extend_over_lists(self, starts: IndexArray, ends: IndexArray) -> IndexArray:
        """Extend each scope that introduces a list, as "Denies:" and "if you have:" do, over the list's items."""
        text = self._text
        is_label = self._delimiters.colons.find_next(starts) == starts
        colons = np.where(is_label, starts, self._delimiters.list_colons.find_next(starts))
        for row in np.flatnonzero(colons < ends).tolist():
            if list_end := text.layout.find_list_end(int(text.ends[colons[row]])):
                [heading_start] = self._delimiters.heading_starts.find_next(colons[[row]])
                ends[row] = min(text.starts.searchsorted(list_end), heading_start)
        return ends

    def _extend_to_antecedent(self, triggers: TriggerMatches, max_tokens: int) -> Scopes:
        """Return scopes over the clause before each trigger, even if punctuation or a line break separates them."""
        text = self._text
        note_starts = text.note_token_bounds[text.note_token_bounds.searchsorted(triggers.starts, "right") - 1]
        min_tokens = np.maximum(note_starts, triggers.starts - _MAX_SEPARATOR_TOKENS)
        last_tokens = triggers.starts - 1
        while (is_skipped := answers.is_filler(text, last_tokens) & (last_tokens >= min_tokens)).any():
            last_tokens -= is_skipped
        has_antecedent = last_tokens >= min_tokens
        last_tokens = last_tokens[has_antecedent]
        triggers = triggers.select(has_antecedent)
        return self._extend_backward(triggers, last_tokens + 1, text.starts[last_tokens], max_tokens)

    def _extend_backward(
        self, triggers: TriggerMatches, ends: IndexArray, end_offsets: IndexArray, max_tokens: int
    ) -> Scopes:
        """Return scopes from `ends` back to a terminator, colon, comma outside a list, or boundary.

        Only a boundary before `end_offsets` counts.
        """
        text = self._text
        delimiters = self._delimiters
        commas = delimiters.commas.find_previous(ends - 1)
        is_in_list = delimiters.conjunctions.find_previous(ends) > commas
        commas[is_in_list & ~triggers.has_role(TriggerRole.ANAPHORIC)] = -1
        colons = delimiters.colons.find_previous(ends - 1)
        last_delimiters = np.maximum.reduce([commas, colons, self._terminators.find_previous(ends)])
        starts = np.maximum(last_delimiters + 1, ends - max_tokens)
        boundaries = delimiters.boundaries.find_previous(end_offsets)
        return Scopes.from_triggers(
            text, np.maximum(starts, text.starts.searchsorted(boundaries, "right")), ends, triggers
        )


def _is_attached(text: TokenizedText, triggers: TriggerMatches) -> BoolArray:
    """Return whether each trigger directly precedes a token, and does not directly follow one."""
    touches_previous = text.ends[triggers.starts - 1] == text.starts[triggers.starts]
    next_tokens = np.minimum(triggers.ends, text.token_count - 1)
    return np.asarray(~touches_previous & (text.starts[next_tokens] == text.ends[triggers.ends - 1]))


def _is_abbreviation(form: str) -> bool:
    return 2 <= len(form) <= 5 and form.isupper()
