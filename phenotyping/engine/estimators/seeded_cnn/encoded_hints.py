"""`Hints` encoded as words, phrase keys and symbol ids."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.base import FitContext
from phenotyping.engine.derived_terms import (
    EXPANDED_SOURCES,
    FULL_WEIGHT,
    KEYWORD_WORD_WEIGHT,
    STOP_WORD_COUNT,
    list_phrase_keywords,
)
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.hints import DerivedTerm, Hints, Passage, TermSource
from phenotyping.engine.inputs.phrase_index import PhraseArray, PhraseKeys, extract_phrase_keys, look_up_values
from phenotyping.engine.limits import MAX_MASKED_PHRASE_LENGTH
from phenotyping.engine.model_selection.folds import NO_FOLD
from phenotyping.engine.preprocessing.assertion import (
    IS_COUNTED,
    AssertionStatus,
    AssertionStatuses,
    detect_assertion_statuses,
)
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolIds
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText
from phenotyping.engine.preprocessing.tokenizer import tokenize

MAX_WILDCARD_EXPANSIONS = 3  # A keyword such as "smok*" stands for this many of the most frequent matching words.
MAX_KEYWORD_EXPANSIONS = 9
REJECTION_CONTEXT_TOKENS = 2  # On each side


class PassagePhrases(NamedTuple):
    """The unigrams and bigrams of one or more passages of one patient."""

    keys: PhraseKeys
    patient: str
    fold: int  # The fold that holds out the patient, or NO_FOLD if they have no label


class RejectedPassage(NamedTuple):
    left_context: SymbolIds
    ids: SymbolIds
    right_context: SymbolIds
    is_affirmed: bool


class EncodedHints(NamedTuple):
    term_words: Mapping[str, float] = {}  # The weights of the words whose prior extends to related words
    term_keys: PhraseKeys = np.empty(0, np.int64)  # Sorted: the one-word terms, and the bigrams of longer ones
    term_weights: FloatArray = np.empty(0)  # One for each of `term_keys`
    centroid_weights: Mapping[int, float] = {}  # By id: the one-word terms other than the topic words
    topic_weights: Mapping[int, float] = {}  # By id
    removed_ids: SymbolIds = np.empty(0, np.int32)  # The words that have no prior
    cited: Sequence[PassagePhrases] = ()  # One item per patient
    confirmed: Sequence[PassagePhrases] = ()  # One item per passage
    rejected: Sequence[RejectedPassage] = ()
    overruled_scopes: Sequence[SymbolIds] = ()  # Each confirmed passage that does not count, with its trigger

    def get_term_weights(self, keys: PhraseKeys) -> FloatArray:
        return look_up_values(self.term_keys, self.term_weights, keys)


def encode_hints(data: TrainingData) -> EncodedHints:
    vectors = data.shared_vectors
    if vectors is None:
        return EncodedHints()
    hints = data.context.hints
    encoded_terms = _encode_terms(hints, vectors)
    passages = [*hints.cited, *hints.confirmed, *hints.rejected]
    if not passages:
        return encoded_terms
    encoder = _PassageEncoder(passages, vectors, data.context)
    citations_by_patient = defaultdict(list)
    for passage in hints.cited:
        citations_by_patient[passage.patient].append(passage)
    return encoded_terms._replace(
        cited=[encoder.encode_phrases(citations) for citations in citations_by_patient.values()],
        confirmed=[encoder.encode_phrases([passage]) for passage in hints.confirmed],
        overruled_scopes=[scope for scope in map(encoder.encode_scope, hints.confirmed) if len(scope)],
        rejected=[encoder.encode_rejection(passage) for passage in hints.rejected],
    )


class _PassageEncoder:
    """Tokenises the notes of `passages` once."""

    def __init__(self, passages: Sequence[Passage], vectors: WordVectors, context: FitContext) -> None:
        notes = list(dict.fromkeys(passage.note for passage in passages))
        self._note_indices = {note: index for index, note in enumerate(notes)}
        self._text = TokenizedText(notes)
        self._ids = self._text.encode_tokens(vectors.symbol_table.get_word_id)
        self._statuses = detect_assertion_statuses(self._text)
        self._patient_folds = dict(zip(context.patients, context.folds.tolist(), strict=True))

    def encode_phrases(self, passages: Sequence[Passage]) -> PassagePhrases:
        """Encode `passages`, which all belong to one patient. People marked them as evidence, so they count."""
        token_slices = map(self._find_tokens, passages)
        keys = [_extract_affirmed_keys(self._ids[tokens]) for tokens in token_slices]
        patient = passages[0].patient
        return PassagePhrases(np.concatenate(keys), patient, self._patient_folds.get(patient, NO_FOLD))

    def encode_scope(self, passage: Passage) -> SymbolIds:
        """Return `passage` with the scope that it is in, or nothing if it is affirmed.

        The scope includes its trigger, so that confirming "gout" in "no fever, gout" has no effect on "no gout".
        """
        tokens = self._find_tokens(passage)
        if (self._statuses[tokens] == AssertionStatus.AFFIRMED).all():
            return self._ids[:0]
        note_start, note_end = self._get_note_bounds(passage)
        before = self._statuses[note_start : tokens.start][::-1]
        after = self._statuses[tokens.stop : note_end]
        room = max(MAX_MASKED_PHRASE_LENGTH - (tokens.stop - tokens.start), 0)
        left_length = min(_count_scope_tokens(before, self._statuses[tokens.start]), room)
        # Without a trigger on the left, there is one on the right.
        right_length = 0 if left_length else min(_count_scope_tokens(after, self._statuses[tokens.stop - 1]), room)
        return self._ids[tokens.start - left_length : tokens.stop + right_length]

    def encode_rejection(self, passage: Passage) -> RejectedPassage:
        tokens = self._find_tokens(passage)
        note_start, note_end = self._get_note_bounds(passage)
        return RejectedPassage(
            left_context=self._ids[note_start : tokens.start][-REJECTION_CONTEXT_TOKENS:],
            ids=self._ids[tokens],
            right_context=self._ids[tokens.stop : note_end][:REJECTION_CONTEXT_TOKENS],
            is_affirmed=bool(IS_COUNTED[self._statuses[tokens]].all()),
        )

    def _get_note_bounds(self, passage: Passage) -> list[int]:
        note_index = self._note_indices[passage.note]
        bounds: list[int] = self._text.note_token_bounds[note_index : note_index + 2].tolist()
        return bounds

    def _find_tokens(self, passage: Passage) -> slice:
        note_offset = self._text.note_offsets[self._note_indices[passage.note]]
        return slice(*self._text.find_token_ranges(note_offset + passage.start, note_offset + passage.end))


def _count_scope_tokens(statuses: AssertionStatuses, status: int) -> int:
    """Return how many of the first `statuses` continue a scope with `status`."""
    continues_scope = (statuses == status) & (status != AssertionStatus.AFFIRMED)
    return int(np.append(continues_scope, False).argmin())


def _extract_affirmed_keys(ids: SymbolIds) -> PhraseKeys:
    return extract_phrase_keys(ids, np.full(len(ids), AssertionStatus.AFFIRMED, np.uint8))


def _encode_terms(hints: Hints, vectors: WordVectors) -> EncodedHints:
    terms = [*(hints.derived_terms or ()), *_iterate_keyword_terms(hints, vectors)]
    term_words = {}
    key_weights: dict[int, float] = {}
    centroid_weights = {}
    topic_weights = {}
    for term in sorted(terms, key=lambda term: term.weight):  # The highest weight is assigned last.
        ids = vectors.symbol_table.encode(term.text.split())
        if term.source == TermSource.TOPIC:
            topic_weights[int(ids[0])] = term.weight
            continue
        if len(ids) == 1 and ids[0] >= FIRST_SYMBOL_ID:
            centroid_weights[int(ids[0])] = term.weight
        if len(ids) == 1 and term.source in EXPANDED_SOURCES:
            term_words[term.text] = term.weight
        if term.source != TermSource.SIMILAR:  # Those follow from `term_words`.
            keys = _extract_affirmed_keys(ids)
            keys = keys[_is_specific_part(PhraseArray.from_keys(keys), ids)]
            # The bigrams of a longer term share its weight.
            key_weights |= dict.fromkeys(keys.tolist(), term.weight / max(len(ids) - 1, 1))
    term_keys = sorted(key_weights)
    return EncodedHints(
        term_words=term_words,
        term_keys=np.array(term_keys, np.int64),
        term_weights=np.array([key_weights[key] for key in term_keys], np.float64),
        centroid_weights=centroid_weights,
        topic_weights=topic_weights,
        removed_ids=vectors.symbol_table.encode(hints.removed_terms),
    )


def _is_specific_part(phrases: PhraseArray, term_ids: SymbolIds) -> BoolArray:
    """Return which of a term's `phrases` stand for it. In "pack a day" that is "pack a", but not "a day"."""
    if len(term_ids) <= 1:
        return ~phrases.is_bigram
    has_stop_word = np.minimum(phrases.first_ids, phrases.second_ids) < FIRST_SYMBOL_ID + STOP_WORD_COUNT
    has_rarest_word = np.maximum(phrases.first_ids, phrases.second_ids) == term_ids.max()
    return np.asarray(phrases.is_bigram & (has_rarest_word | ~has_stop_word))


def _iterate_keyword_terms(hints: Hints, vectors: WordVectors) -> Iterator[DerivedTerm]:
    """Yield each expansion of each keyword, and its words."""
    for keyword in list_phrase_keywords(hints):
        for words in islice(product(*_iterate_word_choices(keyword, vectors)), MAX_KEYWORD_EXPANSIONS):
            yield DerivedTerm(" ".join(words), TermSource.NAME, FULL_WEIGHT)
            yield from (DerivedTerm(word, TermSource.NAME, KEYWORD_WORD_WEIGHT) for word in words)


def _iterate_word_choices(keyword: str, vectors: WordVectors) -> Iterator[list[str]]:
    """Yield the normalised words that each word of `keyword` stands for, which are several if it ends in "*"."""
    tokens = tokenize(keyword)
    for form, end, is_punctuation in zip(tokens.surface_forms, tokens.ends, tokens.is_punctuation, strict=True):
        term = normalize_token(form)
        if keyword[end : end + 1] == "*":
            yield list(islice((word for word in vectors.words if word.startswith(term)), MAX_WILDCARD_EXPANSIONS))
        elif not is_punctuation:
            yield [term]
