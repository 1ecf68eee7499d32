"""The supervision other than labels: a phenotype's own and derived terms, raters' evidence spans, and corrections.

Nothing in this module reads a test chart.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.scales import AnswerSide
from annotations.rating.queries import get_counted_ratings
from chartreview.notes.duplicates.queries import find_duplicate_note_charts
from chartreview.notes.models import Note
from chartreview.notes.queries import get_note_values
from phenotyping.concepts.vocabularies import load_term_vocabulary
from phenotyping.corrections.models import Correction
from phenotyping.engine.api import DerivedTerm, Hints, Passage, derive_terms
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.training.derived_terms import compute_input_digest, find_removed_texts
from phenotyping.training.models import DerivedTermList
from phenotyping.training.tasks.training_sets import TrainingSet


def build_phenotype_hints(phenotype: Phenotype) -> Hints:
    """Return the hints that come from no chart."""
    return Hints(phenotype.name, phenotype.keywords, definition=phenotype.current_definition.text)


def add_derived_terms(hints: Hints, phenotype: Phenotype, loader: DocumentLoader) -> Hints:
    """Return `hints` with the derived terms of `phenotype`, and with those of them that an admin has removed."""
    terms = _get_or_derive_terms(phenotype, loader)
    return replace(hints, derived_terms=terms, removed_terms=sorted(find_removed_texts(phenotype, terms)))


def _get_or_derive_terms(phenotype: Phenotype, loader: DocumentLoader) -> list[DerivedTerm]:
    """Reuse the stored terms while their inputs are unchanged, since building the default vocabulary takes seconds."""
    lookups: dict[str, Any] = {"phenotype": phenotype, "vectors_id": loader.vectors_id}
    input_digest = compute_input_digest(phenotype)
    if stored := DerivedTermList.objects.filter(**lookups, input_digest=input_digest).first():
        return stored.list_terms()
    resources = replace(loader.resources, vocabulary=load_term_vocabulary(loader.study))
    terms = derive_terms(build_phenotype_hints(phenotype), resources)
    if loader.vectors_id:
        rows = [[term.text, term.source.value, term.weight] for term in terms]
        DerivedTermList.objects.update_or_create(**lookups, defaults={"input_digest": input_digest, "terms": rows})
    return terms


def build_hints(phenotype: Phenotype, training_set: TrainingSet, corrections: Sequence[Correction] = ()) -> Hints:
    notes = Note.objects.only("text").in_bulk({correction.note_id for correction in corrections})
    patient_by_correction = _assign_correction_patients(training_set, corrections)
    confirmed = []
    rejected = []
    for correction in corrections:
        text = notes[correction.note_id].text
        passage = Passage(text, correction.start, correction.end, patient_by_correction[correction.pk])
        if correction.is_evidence:
            confirmed.append(passage)
        else:
            rejected.append(passage)
    cited = _list_cited_passages(phenotype, training_set)
    return replace(build_phenotype_hints(phenotype), cited=cited, confirmed=confirmed, rejected=rejected)


def _assign_correction_patients(training_set: TrainingSet, corrections: Sequence[Correction]) -> dict[int, str]:
    """Map each correction's id to the external id of the patient whose fold must hold it out.

    That is its own patient, unless they are unlabelled and a labelled chart has a duplicate of the corrected note.
    """
    patient_by_chart = {row.chart_id: row.patient_external_id for row in training_set.rows}
    labelled_patients = set(patient_by_chart.values())
    duplicate_charts = find_duplicate_note_charts({correction.note_id for correction in corrections})
    patient_by_correction = {}
    for correction in corrections:
        patient = correction.chart.patient.external_id
        if patient not in labelled_patients:
            labelled_chart_ids = duplicate_charts[correction.note_id] & patient_by_chart.keys()
            patient = min((patient_by_chart[chart_id] for chart_id in labelled_chart_ids), default=patient)
        patient_by_correction[correction.pk] = patient
    return patient_by_correction


def _list_cited_passages(phenotype: Phenotype, training_set: TrainingSet) -> list[Passage]:
    """Return the evidence spans of positive ratings, in the notes that the model reads for a positive label."""
    spans_by_note = _get_evidence_spans(phenotype)
    if not spans_by_note:
        return []
    pairs = zip(training_set.rows, training_set.examples, strict=True)
    positives = [(row, example) for row, example in pairs if row.positive]
    note_ids_by_chart = get_note_values({row.chart_id: row.last_note_id for row, _ in positives}, "pk")
    passages = []
    for row, example in positives:
        for note_id, document in zip(note_ids_by_chart[row.chart_id], example.chart, strict=True):
            if document.text:  # A note outside the model's scope is blank.
                spans = sorted(spans_by_note[note_id])
                passages += [Passage(document.text, start, end, example.patient) for start, end in spans]
    return passages


def _get_evidence_spans(phenotype: Phenotype) -> defaultdict[int, set[tuple[int, int]]]:
    """Return the (start, end) spans that current positive ratings cite, by note id."""
    ratings = get_counted_ratings(phenotype.study).filter(phenotype=phenotype, current=True, side=AnswerSide.POSITIVE)
    spans_by_note = defaultdict[int, set[tuple[int, int]]](set)
    for evidence in ratings.exclude(evidence=[]).values_list("evidence", flat=True):
        for note_id, start, end in evidence:
            spans_by_note[note_id].add((start, end))
    return spans_by_note
