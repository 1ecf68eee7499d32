"""Detection of words such as "and", "with" and "on" by their distribution, so that no language needs a list."""

import numpy as np

from phenotyping.engine.arrays import Int32Array
from phenotyping.engine.derived_terms import STOP_WORD_COUNT
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray
from phenotyping.engine.preprocessing.assertion import IS_COUNTED
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID

MIN_SAMPLE_TOKENS = 1000
MAX_SAMPLE_TOKENS = 200_000
CANDIDATE_COUNT = 200  # Of the most frequent words
MIN_COUNT = 10
MIN_FREQUENCY = 0.0005
MAX_CLAUSE_FINAL_FRACTION = 0.02
CORE_WORD_COUNT = 6
MAX_PARTICLE_LENGTH = 2  # A candidate of at most this many letters is a function word wherever it occurs.
MAX_AFTER_CORE_FRACTION = 0.2


def find_function_words(data: TrainingData, evidence: PhraseArray) -> Int32Array:
    """Return the ids of the frequent words that almost never end a clause, apart from the unigrams of `evidence`.

    That also describes a modifier such as "left". But a modifier often follows one of the commonest function words,
    and other function words do not: "the left" is frequent, and "the with" is not.
    """
    if not (data.shared_vectors and data.shared_vectors.words):
        return np.empty(0, np.int32)
    words = data.shared_vectors.words[:CANDIDATE_COUNT]
    _, batch = data.dataset.batches[0]
    symbol_ids, statuses, _ = batch.get_context_arrays()
    id_count = FIRST_SYMBOL_ID + len(words)
    ids = symbol_ids[:MAX_SAMPLE_TOKENS].clip(max=id_count)  # All rarer words share an id.
    is_word = np.array([False] * FIRST_SYMBOL_ID + [word.isalpha() for word in words] + [False])
    ends_clause = np.array([False] * FIRST_SYMBOL_ID + [not word.isalnum() for word in words] + [False])
    ends_clause[PADDING_ID] = True

    counts = np.bincount(ids, minlength=len(is_word))
    final_counts = np.bincount(ids[:-1], ends_clause[ids[1:]], len(is_word))
    is_candidate = is_word & (counts >= max(MIN_COUNT, MIN_FREQUENCY * len(ids)))
    is_candidate &= final_counts <= MAX_CLAUSE_FINAL_FRACTION * counts
    if len(ids) < MIN_SAMPLE_TOKENS:  # Only the order of the study's words is informative.
        is_short = [len(word) <= MAX_PARTICLE_LENGTH + 1 for word in words[:STOP_WORD_COUNT]]
        is_candidate |= is_word & np.pad(is_short, (FIRST_SYMBOL_ID, len(is_word) - FIRST_SYMBOL_ID - len(is_short)))
    is_core = is_candidate & (is_candidate.cumsum() <= CORE_WORD_COUNT)
    after_core_counts = np.bincount(ids[1:], is_core[ids[:-1]], len(is_word))
    is_particle = np.pad([len(word) <= MAX_PARTICLE_LENGTH for word in words], (FIRST_SYMBOL_ID, 1))
    is_function_word = is_core | (
        is_candidate & (is_particle | (after_core_counts <= MAX_AFTER_CORE_FRACTION * counts))
    )
    # A trigger such as "not" is mostly in its own scope. Where a highlight includes one, it carries the meaning.
    is_function_word &= np.bincount(ids, IS_COUNTED[statuses[: len(ids)]], len(is_word)) >= counts / 2
    return np.setdiff1d(np.flatnonzero(is_function_word), evidence.first_ids[~evidence.is_bigram]).astype(np.int32)
