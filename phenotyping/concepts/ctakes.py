"""Import of cTAKES output, which replaces extraction for the notes whose text is identical to a file's."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.models import compute_digest
from chartreview.notes.queries import get_published_notes
from chartreview.studies.audit.recorder import record_event
from phenotyping.concepts.actions import finish_vocabulary_import, is_ctakes_file
from phenotyping.concepts.models import NoteConcepts, StudyVocabulary
from phenotyping.concepts.vocabularies import get_vocabularies, load_vocabulary, store_vocabulary
from phenotyping.engine.api import (
    Concept,
    ConceptMention,
    MentionArrays,
    Vocabulary,
    pack_mentions,
    read_xmi,
    unpack_mentions,
)

CTAKES_VOCABULARY_NAME = "cTAKES output"
"""Stored in `StudyVocabulary.name`, where it identifies a vocabulary that a later import extends."""
MAX_XMI_BYTES = 200 * 2**20

type MentionsByNote = dict[int, list[ConceptMention]]


def import_ctakes_output(run: JobRun, paths: Sequence[Path]) -> None:
    """Store the XMI or zip files among `paths` as a vocabulary, which extends the current one if that is cTAKES's."""
    study = run.job.study
    current = get_vocabularies(study).first()
    base = current if current and current.name == CTAKES_VOCABULARY_NAME else None
    concepts, mentions_by_note = _load_previous_output(base)

    unmatched_file_count = 0
    notes = get_published_notes(study, avoid_study_index=True)
    ctakes_paths = [path for path in paths if is_ctakes_file(path.name)]
    for file in _open_xmi_files(ctakes_paths):
        run.report_progress("Reading cTAKES output", 0)
        text, mentions, file_concepts = read_xmi(file)
        # The file reader of cTAKES appends a line feed, which shifts no offset.
        digests = [compute_digest(text)]
        if all(mention.end < len(text) for mention in mentions):
            digests.append(compute_digest(text.removesuffix("\n")))
        note_ids = list(notes.filter(digest__in=digests).values_list("pk", flat=True))
        if note_ids:
            concepts |= {concept.id: concept for concept in file_concepts}
            mentions_by_note |= dict.fromkeys(note_ids, mentions)
        else:
            unmatched_file_count += 1
    if not mentions_by_note:
        raise UserError("No file holds the exact text of a note in this study. Import the notes first.")

    # A concept's name is its only term, because the strings that cTAKES matched are note text.
    vocabulary = Vocabulary((concept, [concept.name]) for concept in concepts.values())
    with run.transaction():
        study_vocabulary = store_vocabulary(study, vocabulary, CTAKES_VOCABULARY_NAME)
        NoteConcepts.objects.bulk_create(
            NoteConcepts(
                vocabulary=study_vocabulary,
                note_id=note_id,
                from_ctakes=True,
                mentions=pack_mentions(MentionArrays.from_mentions(mentions, vocabulary), vocabulary),
            )
            for note_id, mentions in mentions_by_note.items()
        )
        note_count = len(mentions_by_note)
        record_event(run.job.actor, "vocabulary.imported", concepts=study_vocabulary.concepts, notes=note_count)
        report = _build_report(study_vocabulary, note_count, unmatched_file_count)
        if other_count := len(paths) - len(ctakes_paths):
            other_files = format_count(other_count, "file")
            report.append(f"Skipped, for not being cTAKES output: {other_files}. Import a vocabulary separately.")
        finish_vocabulary_import(run, study_vocabulary, report, base=base)


def _load_previous_output(base: StudyVocabulary | None) -> tuple[dict[str, Concept], MentionsByNote]:
    if base is None:
        return {}, {}
    vocabulary = load_vocabulary(base.pk)
    mentions_by_note = {
        note_id: unpack_mentions(bytes(packed), vocabulary).to_mentions(vocabulary)
        for note_id, packed in base.notes.filter(from_ctakes=True).values_list("note", "mentions")
    }
    return dict(vocabulary.concepts), mentions_by_note


def _build_report(study_vocabulary: StudyVocabulary, note_count: int, unmatched_file_count: int) -> list[str]:
    concepts = format_count(study_vocabulary.concepts, "concept")
    report = [f"cTAKES output covered {format_count(note_count, 'note')}, with {concepts}."]
    if other_note_count := get_published_notes(study_vocabulary.study).count() - note_count:
        other_notes = format_count(other_note_count, "note")
        report.append(f"In the other {other_notes}, only the names of those concepts will be looked for.")
    if unmatched_file_count:
        report.append(f"Skipped, for matching no note: {format_count(unmatched_file_count, 'file')}.")
    return report


def _open_xmi_files(paths: Sequence[Path]) -> Iterator[IO[bytes]]:
    for path in paths:
        if path.suffix.lower() == ".zip":
            yield from _open_zip_members(path)
        else:
            with path.open("rb") as file:
                yield file


def _open_zip_members(path: Path) -> Iterator[IO[bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_xmi_member(member)]
            if not members:
                raise UserError("The zip file holds no XMI file from cTAKES. If it holds a vocabulary, unzip it first.")
            for member in members:
                if member.file_size > MAX_XMI_BYTES:
                    raise UserError(f"A file in the zip is larger than {MAX_XMI_BYTES // 2**20} MB.")
                yield io.BytesIO(archive.read(member))
    except zipfile.BadZipFile, RuntimeError, NotImplementedError:
        raise UserError("The zip file is damaged or encrypted.") from None


def _is_xmi_member(member: zipfile.ZipInfo) -> bool:
    return member.filename.lower().endswith((".xmi", ".xml")) and "__MACOSX" not in member.filename
