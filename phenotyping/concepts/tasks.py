"""The job handlers that import a vocabulary and count each concept's charts."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import batched, chain
from pathlib import Path, PurePath

from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.formats.decoding import read_lines
from chartreview.notes.missing_values import MISSING_MARKERS
from chartreview.notes.queries import get_published_charts, get_published_notes
from chartreview.studies.audit.recorder import record_event
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.concepts.actions import UPLOAD_CHUNK_BYTES, finish_vocabulary_import, is_ctakes_file
from phenotyping.concepts.ctakes import import_ctakes_output
from phenotyping.concepts.mentions import delete_outdated_mentions, get_or_extract_mentions
from phenotyping.concepts.vocabularies import get_or_create_vocabulary, load_vocabulary, store_vocabulary
from phenotyping.engine.api import NOT_AFFIRMED, read_vocabulary, unpack_mentions

CHARTS_PER_BATCH = 200
LINES_PER_PROGRESS_REPORT = 50_000


@convert_engine_errors()
def import_vocabulary(run: JobRun) -> None:
    run.report_progress("Reading the files", 0)
    with tempfile.TemporaryDirectory() as directory:
        paths = list(_split_upload(run, Path(directory)))
        for path in run.job.arguments["paths"]:
            paths += _list_vocabulary_files(Path(path))
        if any(is_ctakes_file(path.name) for path in paths):
            import_ctakes_output(run, paths)
        else:
            _import_vocabulary_files(run, paths)


@convert_engine_errors()
def count_concepts(run: JobRun) -> None:
    """Extract the mentions of every note, and store how many charts have an affirmed mention of each concept."""
    run.report_progress("Loading the vocabulary", 0)
    study = run.job.study
    study_vocabulary = get_or_create_vocabulary(study)
    vocabulary = load_vocabulary(study_vocabulary.pk)
    note_count = get_published_notes(study).count()
    notes = get_published_notes(study, avoid_study_index=True)
    chart_ids = list(get_published_charts(study).order_by("pk").values_list("pk", flat=True))

    chart_counts = Counter[int]()
    processed_note_count = 0
    for batch in batched(chart_ids, CHARTS_PER_BATCH):
        run.report_progress("Finding concepts", processed_note_count / note_count)
        rows = list(notes.filter(chart__in=batch).values_list("pk", "chart", "text"))
        text_by_note = {note_id: text for note_id, _, text in rows}
        delete_outdated_mentions(study_vocabulary.pk, text_by_note)
        packed_by_note = get_or_extract_mentions(study_vocabulary.pk, text_by_note)
        concepts_by_chart = defaultdict[int, set[int]](set)
        for note_id, chart_id, _ in rows:
            mentions = unpack_mentions(packed_by_note[note_id], vocabulary)
            is_affirmed = (mentions.flags & NOT_AFFIRMED.value) == 0
            concepts_by_chart[chart_id].update(mentions.concept_indices[is_affirmed].tolist())
        chart_counts.update(chain.from_iterable(concepts_by_chart.values()))
        processed_note_count += len(rows)

    study_vocabulary.counts = {vocabulary.concept_ids[index]: count for index, count in chart_counts.items()}
    study_vocabulary.counted_charts = len(chart_ids)
    with run.transaction():
        study_vocabulary.save(update_fields=["counts", "counted_charts"])
        run.finish([f"Found {format_count(len(chart_counts), 'concept')} in {format_count(len(chart_ids), 'chart')}."])


def _import_vocabulary_files(run: JobRun, paths: list[Path]) -> None:
    openers = {path.name: partial(_read_lines_with_progress, run, path) for path in paths}
    if len(openers) < len(paths):
        raise UserError("Two of the files have the same name. Rename one of them.")
    vocabulary = read_vocabulary(openers, missing_markers=MISSING_MARKERS, **run.job.arguments["filters"])
    with run.transaction():
        study_vocabulary = store_vocabulary(run.job.study, vocabulary, ", ".join(path.name for path in paths))
        record_event(run.job.actor, "vocabulary.imported", concepts=study_vocabulary.concepts)
        concepts = format_count(study_vocabulary.concepts, "concept")
        terms = format_count(study_vocabulary.terms, "term")
        finish_vocabulary_import(run, study_vocabulary, [f"Imported {concepts} with {terms}."])


def _read_lines_with_progress(run: JobRun, path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for index, line in enumerate(read_lines(file)):
            if index % LINES_PER_PROGRESS_REPORT == 0:
                run.report_progress("Reading the files", 0.9 * file.tell() / max(1, path.stat().st_size))
            yield line


def _split_upload(run: JobRun, directory: Path) -> Iterator[Path]:
    """Write each of the files that are concatenated in the job's upload under `directory`, and yield its path."""
    with run.open_upload() as upload:
        for index, (name, size) in enumerate(run.job.arguments["uploads"]):
            path = directory / str(index) / (PurePath(name).name.strip(".") or "vocabulary")
            path.parent.mkdir()
            with path.open("wb") as file:
                for offset in range(0, size, UPLOAD_CHUNK_BYTES):
                    file.write(upload.read(min(UPLOAD_CHUNK_BYTES, size - offset)))
            yield path


def _list_vocabulary_files(path: Path) -> list[Path]:
    """Return `path`, or the visible files of a directory. Of a UMLS release, return only MRCONSO and MRSTY."""
    if not path.is_dir():
        return [path]
    files = sorted(child for child in path.iterdir() if child.is_file() and not child.name.startswith("."))
    umls_files = [file for file in files if file.name.upper().startswith(("MRCONSO", "MRSTY"))]
    return umls_files or files
