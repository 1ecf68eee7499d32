"""Masking of rare words, so that a character model cannot learn to spell a patient's name."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from phenotyping.engine.documents import ChartDocuments, Document
from phenotyping.engine.limits import MIN_SHARED_PATIENTS
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.tokenizer import Tokens, tokenize

MASK_CHARACTER = "\N{REPLACEMENT CHARACTER}"


def mask_rare_words(charts: Sequence[ChartDocuments], patients: Sequence[str]) -> list[ChartDocuments]:
    """Return `charts` with one `MASK_CHARACTER` in place of each word of fewer than `MIN_SHARED_PATIENTS` patients."""
    tokenized_charts = [[tokenize(note.text) for note in chart] for chart in charts]
    forms_by_patient: defaultdict[str, set[str]] = defaultdict(set)
    for patient, notes in zip(patients, tokenized_charts, strict=True):
        for tokens in notes:
            forms_by_patient[patient].update(tokens.surface_forms)

    words_by_form = {form: normalize_token(form) for form in set().union(*forms_by_patient.values())}
    patient_counts: Counter[str] = Counter()
    for forms in forms_by_patient.values():
        patient_counts.update({words_by_form[form] for form in forms})
    replacements = {
        form: form if patient_counts[word] >= MIN_SHARED_PATIENTS else MASK_CHARACTER
        for form, word in words_by_form.items()
    }
    return [[_replace_tokens(tokens, replacements) for tokens in notes] for notes in tokenized_charts]


def _replace_tokens(tokens: Tokens, replacements: Mapping[str, str]) -> Document:
    follows_gap = (tokens.starts != np.roll(tokens.ends, 1)).tolist()
    pairs = zip(follows_gap, tokens.surface_forms, strict=True)
    return Document("".join(" " * has_gap + replacements[form] for has_gap, form in pairs))
