"""Loading of the engine's inputs from the database: documents, resources and classifiers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched

from chartreview.notes.models import Note
from chartreview.records.criteria import find_matching_charts
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Study
from phenotyping.classifiers.models import ModelArtifact, TrainedModel
from phenotyping.classifiers.tasks import load_vectors
from phenotyping.concepts.mentions import get_or_extract_mentions
from phenotyping.concepts.vocabularies import load_vocabulary
from phenotyping.engine.api import Classifier, Document, Resources

CHARTS_PER_QUERY = 200

type Heartbeat = Callable[[], None]
"""Called often during slow work. It raises if the job has been stopped."""


@dataclass(frozen=True)
class DocumentLoader:
    """Loads charts as a model reads them. Models with equal loaders can share the loaded documents."""

    study: Study
    vectors_id: int | None
    vocabulary_id: int | None
    scope: NoteScope
    reads_notes: bool = True

    @classmethod
    def for_model(cls, model: TrainedModel) -> DocumentLoader:
        reads_notes = model.capabilities.reads_notes
        return cls(model.phenotype.study, model.vectors_id, model.vocabulary_id, model.scope, reads_notes)

    @cached_property
    def resources(self) -> Resources:
        return Resources(
            vectors=load_vectors(self.vectors_id) if self.vectors_id else None,
            vocabulary=load_vocabulary(self.vocabulary_id) if self.vocabulary_id else None,
            find_matching_charts=partial(find_matching_charts, self.study, scope=self.scope),
        )

    def load_charts(
        self,
        last_note_ids: Mapping[int, int],
        *,
        excluded_note_ids: Collection[int] = (),
        heartbeat: Heartbeat = lambda: None,
    ) -> dict[int, tuple[Document, ...]]:
        """Return the documents of each chart in `last_note_ids`, up to and including that chart's last note.

        A note that is out of scope or in `excluded_note_ids` becomes an empty document, because highlights refer to
        notes by index.
        """
        if not self.reads_notes:
            return dict.fromkeys(last_note_ids, ())
        documents = defaultdict(list)
        for chart_ids in batched(last_note_ids, CHARTS_PER_QUERY):
            heartbeat()
            hidden_note_ids = {*excluded_note_ids, *self.scope.find_excluded_notes(self.study, chart_ids)}
            rows = Note.objects.filter(chart__in=chart_ids).order_by("chart", "pk").values_list("chart", "pk", "text")
            notes = [(chart_id, pk, text) for chart_id, pk, text in rows if pk <= last_note_ids[chart_id]]
            texts = {pk: text for _, pk, text in notes if pk not in hidden_note_ids}
            mentions = get_or_extract_mentions(self.vocabulary_id, texts) if self.vocabulary_id else {}
            for chart_id, pk, _ in notes:
                documents[chart_id].append(Document(texts.get(pk, ""), mentions.get(pk, b"")))
        return {chart_id: tuple(documents[chart_id]) for chart_id in last_note_ids}


def load_classifier(model: TrainedModel) -> tuple[Classifier, dict[str, int]]:
    """Return the classifier of `model`, and the fold that held out each training patient, by `str(patient.pk)`."""
    if not model.capabilities.is_trainable:
        return Classifier.from_settings(model.kind, model.input, model.settings), {}
    weights, folds = ModelArtifact.objects.values_list("weights", "folds").get(model=model)
    return Classifier.from_bytes(bytes(weights)), folds
