"""The tables of concept mentions: ChartReview's own, and OMOP's NOTE_NLP."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count
from typing import NamedTuple

from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import ImportContent
from chartreview.notes.queries import get_finished_imports, get_published_notes, iterate_note_batches
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Study
from phenotyping.concepts.mentions import get_or_extract_mentions
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.concepts.vocabularies import get_or_create_vocabulary, load_vocabulary
from phenotyping.engine.api import ConceptMention, get_extractor_version, unpack_mentions
from phenotyping.exports.queries import RowIterator

CONCEPT_COLUMNS = (
    *("note_id", "start", "end", "concept", "negated", "family", "history", "name", "group"),
    *("hypothetical", "uncertain", "past"),
)
NOTE_NLP_COLUMNS = (
    "note_nlp_id",
    "note_id",
    "section_concept_id",
    "snippet",
    "offset",
    "lexical_variant",
    "note_nlp_concept_id",
    "note_nlp_source_concept_id",
    "nlp_system",
    "nlp_date",
    "nlp_datetime",
    "term_exists",
    "term_temporal",
    "term_modifiers",
)
MAX_LEXICAL_VARIANT_LENGTH = 250  # the width of OMOP's column
UNMAPPED_CONCEPT_ID = 0
OPTIONAL_TERM_MODIFIERS = ("hypothetical", "uncertain", "past")


class NoteWithMentions(NamedTuple):
    external_id: str
    text: str
    nlp_system: str
    mentions: list[ConceptMention]


def generate_concept_rows(actor: Actor) -> RowIterator:
    study_vocabulary = get_or_create_vocabulary(actor.study)
    concepts_by_id = load_vocabulary(study_vocabulary.pk).concepts
    for note in _iterate_notes(actor, study_vocabulary, audit_action="concepts.read"):
        for mention in note.mentions:
            concept = concepts_by_id[mention.concept_id]
            yield (
                *(note.external_id, mention.start, mention.end, mention.concept_id),
                *(mention.negated, mention.family, mention.history, concept.name, concept.group),
                *(mention.hypothetical, mention.uncertain, mention.past),
            )


def generate_note_nlp_rows(actor: Actor) -> RowIterator:
    """Yield rows of OMOP CDM 5.4. Its concept ids are unmapped, since mapping them needs OMOP's vocabulary tables."""
    study_vocabulary = get_or_create_vocabulary(actor.study)
    # Not the current time, so that an unchanged study always gives the same table.
    processed_at = _get_last_input_time(actor.study, study_vocabulary)
    nlp_date = f"{processed_at:%F}"
    nlp_datetime = f"{processed_at:%F %T}"
    row_ids = count(1)
    for note in _iterate_notes(actor, study_vocabulary, audit_action="notes.read"):
        for mention in note.mentions:
            yield (
                next(row_ids),
                note.external_id,
                None,  # section_concept_id
                None,  # snippet
                mention.start,
                note.text[mention.start : mention.end][:MAX_LEXICAL_VARIANT_LENGTH],
                UNMAPPED_CONCEPT_ID,
                UNMAPPED_CONCEPT_ID,
                note.nlp_system,
                nlp_date,
                nlp_datetime,
                "Y" if mention.is_affirmed else "N",
                "past" if mention.history or mention.past else "present",
                _format_term_modifiers(mention),
            )


def _format_term_modifiers(mention: ConceptMention) -> str:
    """Return the source code, `negated` and `family`, followed by those of the rarer modifiers that are true."""
    modifiers = f"source_code={mention.concept_id};negated={mention.negated};family={mention.family}"
    return modifiers + "".join(f";{name}=True" for name in OPTIONAL_TERM_MODIFIERS if getattr(mention, name))


def _get_last_input_time(study: Study, study_vocabulary: StudyVocabulary) -> datetime:
    """Return when the vocabulary or the notes were last imported."""
    note_imports = get_finished_imports(study).filter(content=ImportContent.NOTES)
    return max([study_vocabulary.created_at, *note_imports.values_list("created_at", flat=True)])


def _iterate_notes(actor: Actor, study_vocabulary: StudyVocabulary, *, audit_action: str) -> Iterator[NoteWithMentions]:
    """Yield every note of the study with its mentions, and record `audit_action` for each batch."""
    vocabulary = load_vocabulary(study_vocabulary.pk)
    for batch in iterate_note_batches(get_published_notes(actor.study)):
        notes = list(batch.values("pk", "chart_id", "external_id", "text"))
        record_event(actor, audit_action, charts=[note["chart_id"] for note in notes])
        packed_mentions = get_or_extract_mentions(study_vocabulary.pk, {note["pk"]: note["text"] for note in notes})
        ctakes_notes = study_vocabulary.notes.filter(note__in=ValueList(packed_mentions), from_ctakes=True)
        ctakes_note_pks = set(ctakes_notes.values_list("note", flat=True))
        for note in notes:
            packed = packed_mentions[note["pk"]]
            mentions = unpack_mentions(packed, vocabulary).to_mentions(vocabulary)
            own_system = f"ChartReview extractor {get_extractor_version(packed)}"
            nlp_system = "cTAKES" if note["pk"] in ctakes_note_pks else own_system
            yield NoteWithMentions(note["external_id"], note["text"], nlp_system, mentions)
