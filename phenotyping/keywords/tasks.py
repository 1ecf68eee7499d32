"""The job handlers that count keyword mentions and prepare the suggestions of related words."""

from collections.abc import Sequence

import regex
from django.db.models import Exists, OuterRef, QuerySet

from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.models import DuplicateNote
from chartreview.notes.models import Note
from chartreview.notes.queries import HAS_PLACEHOLDER_PATIENT, get_published_notes, iterate_note_batches
from chartreview.notes.search.tokens import fold_text
from chartreview.studies.models import Study
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.tasks import find_reusable_vectors, load_vectors, train_study_vectors
from phenotyping.concepts.vocabularies import get_or_create_vocabulary, load_vocabulary
from phenotyping.engine.api import MIN_SHARED_PATIENTS
from phenotyping.keywords.counting import compute_current_counts
from phenotyping.keywords.terms import get_term_weights

# Excludes the parts of email addresses and URLs, where names are in lower case too.
_LOWER_CASE_WORD = regex.compile(r"(?<![\w@./])\p{Ll}[\p{Ll}\p{M}]*+(?![\w@]|\.\w)")


def count_keywords(run: JobRun) -> None:
    """Update the stored counts of one phenotype's terms, and delete the counts of terms that no phenotype has."""
    study = run.job.study
    phenotype = study.phenotypes.filter(pk=run.job.arguments["phenotype"]).first()
    if phenotype is None:
        raise UserError("The phenotype was retired or deleted before its keywords were counted.")
    terms = get_term_weights(phenotype)
    counts = compute_current_counts(run.job.actor, terms, ProgressStage(run, "Finding keyword matches"))
    with run.transaction():
        for term, (last_note_id, packed) in counts.items():
            study.term_counts.update_or_create(term=term, defaults={"last_note_id": last_note_id, "counts": packed})
        _delete_unused_counts(study)
        run.finish([f"Counted the mentions of {format_count(len(terms), 'term')}."])


@convert_engine_errors()
def learn_related_words(run: JobRun) -> None:
    """Train word vectors if the study has no current ones, and store which of their words may be suggested."""
    training_stage = ProgressStage(run, "Learning word vectors from all notes", end=0.8)
    counting_stage = ProgressStage(run, "Counting each word’s patients", start=0.8)
    vectors = find_reusable_vectors(run.job.study) or train_study_vectors(training_stage, seed=0)
    vectors.widespread = _compute_widespread_mask(run.job.study, load_vectors(vectors.pk).words, counting_stage)
    with run.transaction():
        vectors.save(update_fields=["widespread"])
        run.finish(["Related words can be suggested."])


def _delete_unused_counts(study: Study) -> None:
    used_terms = {term for phenotype in study.phenotypes.all() for term in get_term_weights(phenotype)}
    stored_terms = set(study.term_counts.values_list("term", flat=True))
    study.term_counts.filter(term__in=stored_terms - used_terms).delete()


def _compute_widespread_mask(study: Study, words: Sequence[str], on_progress: ProgressStage) -> bytes:
    """Return one byte for each of `words`, which is 1 if it is in the notes of `MIN_SHARED_PATIENTS` patients.

    Suggestions are shown without an audit event, so they must not identify a patient. Notes with placeholder patients
    may all belong to one person. In those, a word counts only if it cannot be a name: it is part of a term of the
    study's vocabulary, and is written in lower case in a note that also has upper-case letters.
    """
    folded_words = list(map(fold_text, words))
    patients_by_word: dict[str, set[int]] = {word: set() for word in folded_words}
    rare_words = set(folded_words)
    notes = _get_original_notes(study)
    vocabulary_words = _get_vocabulary_words(study) if notes.filter(HAS_PLACEHOLDER_PATIENT).exists() else set()
    note_count = notes.count()
    processed_count = 0
    for batch in iterate_note_batches(notes):
        on_progress(processed_count / max(note_count, processed_count + 1))
        placeholder_note_ids = set(batch.filter(HAS_PLACEHOLDER_PATIENT).values_list("pk", flat=True))
        for note_id, patient_id, text in batch.values_list("pk", "chart__patient", "text"):
            if note_id in placeholder_note_ids:
                note_words = vocabulary_words & _find_lower_case_words(text)
            else:
                note_words = set(fold_text(text).split())
            for word in rare_words & note_words:
                patients_by_word[word].add(patient_id)
                if len(patients_by_word[word]) == MIN_SHARED_PATIENTS:
                    rare_words.remove(word)
            processed_count += 1
    return bytes(word not in rare_words for word in folded_words)


def _get_original_notes(study: Study) -> QuerySet[Note]:
    """Return the notes that do not duplicate an earlier one, so that one note under five patient ids counts once."""
    earlier_duplicates = DuplicateNote.objects.filter(group_key=OuterRef("group_key"), note__lt=OuterRef("note"))
    is_copy = Exists(DuplicateNote.objects.filter(Exists(earlier_duplicates), note=OuterRef("pk")))
    return get_published_notes(study).filter(~is_copy)


def _get_vocabulary_words(study: Study) -> set[str]:
    vocabulary = load_vocabulary(get_or_create_vocabulary(study).pk)
    terms = (term for concept_id in vocabulary.concept_ids for term in vocabulary.get_terms(concept_id))
    return {word for term in terms for word in fold_text(term).split()}


def _find_lower_case_words(text: str) -> set[str]:
    """Return the folded lower-case words of `text`, or none if it has no upper case to distinguish names."""
    if text.islower():
        return set()
    return set(fold_text(" ".join(_LOWER_CASE_WORD.findall(text))).split())
