"""Importing vocabularies, counting concepts, and editing a phenotype's concept dictionary."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path, PurePath

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import ImportContent
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.classifiers.jobs import MODELS_LANE
from phenotyping.concepts.catalog import ConceptCatalog
from phenotyping.concepts.jobs import COUNT_CONCEPTS_JOB, IMPORT_VOCABULARY_JOB
from phenotyping.concepts.models import StudyVocabulary, VocabularyImport

DICTIONARY_ROLES = (Role.SENIOR, Role.ADMIN)
MAX_DICTIONARY_SIZE = 5000
UPLOAD_CHUNK_BYTES = 2**22


def request_vocabulary_import(
    *,
    actor: Actor,
    uploads: Sequence[UploadedFile[bytes]] = (),
    paths: Sequence[Path] = (),
    filters: Mapping[str, Sequence[str]],
) -> Job:
    """Queue the import of `uploads` or local `paths`. With `paths`, the caller must run the job in its own process.

    `filters` holds the UMLS filters "sources", "semantic_types" and "languages".
    """
    actor.require_role(Role.ADMIN)
    arguments = {
        "uploads": [[_get_stored_name(upload.name or ""), upload.size] for upload in uploads],
        "paths": [str(path.resolve()) for path in paths],
        "filters": {name: list(values) for name, values in filters.items() if values},
    }
    # A job has one upload, so the files are concatenated, and the task splits them by their sizes.
    chunks = chain.from_iterable(upload.chunks(UPLOAD_CHUNK_BYTES) for upload in uploads)
    return enqueue_job(
        actor=actor, kind=IMPORT_VOCABULARY_JOB, lane=MODELS_LANE, arguments=arguments, upload=chunks, send=not paths
    )


def finish_vocabulary_import(
    run: JobRun, vocabulary: StudyVocabulary, report: list[str], base: StudyVocabulary | None = None
) -> None:
    """Record the import of `vocabulary`, so that it can be undone, and finish the job with `report`.

    Call this in the transaction that stores `vocabulary`. `base` is an earlier vocabulary that it includes.
    """
    job = run.job
    source = job.study.imports.create(
        content=ImportContent.VOCABULARY,
        job=job,
        user=job.user,
        format=vocabulary.name[:100],
        report=report,
        finished=True,
    )
    VocabularyImport.objects.create(source=source, vocabulary=vocabulary, base=base)
    run.finish(report)


def request_concept_count(*, actor: Actor) -> Job:
    actor.require_role(Role.ADMIN)
    return enqueue_job(actor=actor, kind=COUNT_CONCEPTS_JOB, lane=MODELS_LANE)


@transaction.atomic
def update_dictionary(
    *, actor: Actor, phenotype: Phenotype, add: Collection[str] = (), remove: Collection[str] = ()
) -> None:
    """Add and remove concept ids in the dictionary of `phenotype`, preserving concurrent changes to other ids."""
    actor.require_role(*DICTIONARY_ROLES)
    if add and not set(add) <= ConceptCatalog(actor.study).vocabulary.concepts.keys():
        raise UserError("Only concepts of the study's vocabulary can be added.")
    lock_study(actor.study)
    phenotype.refresh_from_db()
    phenotype.dictionary = sorted({*phenotype.dictionary, *add} - set(remove))
    if len(phenotype.dictionary) > MAX_DICTIONARY_SIZE:
        raise UserError(f"A dictionary holds {MAX_DICTIONARY_SIZE:,} concepts at most.")
    phenotype.save(update_fields=["dictionary"])
    record_event(actor, "dictionary.changed", phenotype=phenotype.name, added=len(add), removed=len(remove))


def is_ctakes_file(name: str) -> bool:
    return name.lower().endswith((".xmi", ".xml", ".zip"))


def _get_stored_name(name: str) -> str:
    """Replace the name of a cTAKES output file, because cTAKES derives it from a note's identifier."""
    return f"ctakes{PurePath(name).suffix}" if is_ctakes_file(name) else name
