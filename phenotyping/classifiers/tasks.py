"""Training, reusing and loading a study's word vectors."""

from collections.abc import Iterator

from django.db.models import Max, Sum

from chartreview.jobs.progress import ProgressStage
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.studies.models import Study
from phenotyping.classifiers.models import VectorCorpus, Vectors
from phenotyping.engine.api import EngineError, WordVectors

MAX_CORPUS_GROWTH_FACTOR = 1.5


def find_reusable_vectors(study: Study) -> Vectors | None:
    """Return the latest vectors of `study`, unless its notes have since grown by MAX_CORPUS_GROWTH_FACTOR."""
    latest = study.vectors.defer("data").order_by("pk").last()
    if latest and _count_corpus_characters(study) < MAX_CORPUS_GROWTH_FACTOR * latest.characters:
        return latest
    return None


def train_study_vectors(stage: ProgressStage, seed: int) -> Vectors:
    """Train word vectors on all notes of the job's study, and store them."""
    # Imported late, because listing related words uses this module and must not wait for torch.
    from phenotyping.engine.worker_api import train_word_vectors

    study = stage.run.job.study
    character_count = _count_corpus_characters(study)

    def iterate_texts() -> Iterator[str]:
        for notes in iterate_note_batches(get_published_notes(study)):
            yield from notes.values_list("text", flat=True)

    data = train_word_vectors(iterate_texts, seed=seed, on_progress=stage).to_bytes()
    with stage.run.transaction():
        # Read after the training, since an import may have added notes between its passes over the corpus.
        last_note_id = Note.objects.filter(study=study).aggregate(last=Max("pk", default=0))["last"]
        vectors = study.vectors.create(characters=character_count, data=data)
        VectorCorpus.objects.create(vectors=vectors, last_note_id=last_note_id)
    return vectors


def load_vectors(vectors_id: int) -> WordVectors:
    """Raise UserError if the stored vectors are damaged."""
    stored_vectors = Vectors.objects.filter(pk=vectors_id)
    try:
        return WordVectors.from_bytes(bytes(stored_vectors.values_list("data", flat=True).get()))
    except EngineError as error:
        stored_vectors.update(characters=0)  # Every corpus exceeds that size, so the next training replaces them.
        raise UserError("The stored word vectors are damaged. Train again, which learns new ones.") from error


def _count_corpus_characters(study: Study) -> int:
    return int(get_published_notes(study).aggregate(size=Sum("length", default=0))["size"])
