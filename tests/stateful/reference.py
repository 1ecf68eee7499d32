"""A reference model of a study whose charts are patients. It shares no code with the product.

It keeps a log of answers and derives each label by replaying that log, so a removal only has to filter the log.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

RATINGS_PER_CHART = 2


class Note(NamedTuple):
    patient: int
    import_id: int
    sequence: int


class Answer(NamedTuple):
    kind: str  # "import", "rating" or "decision"
    source: int | str  # the import's id, or the person's name
    patient: int
    phenotype: str
    meaning: int
    value: bool
    last_note_sequence: int


class Outcome(NamedTuple):
    value: bool | None
    source: str


DISPUTE = Outcome(None, "dispute")


@dataclass
class ReferenceStudy:
    meanings: dict[str, int]
    notes: dict[str, Note] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    import_ids: list[int] = field(default_factory=list)
    note_sequence: int = 0
    # By phenotype, what the admin chose. Removals do not change these.
    model_kinds: dict[str, str] = field(default_factory=dict)
    threshold_targets: dict[str, float] = field(default_factory=dict)
    # The creation time of the model that has had each phenotype and version.
    model_versions: dict[tuple[str, int], object] = field(default_factory=dict)
    # The phenotype, model version and threshold of each test-set evaluation.
    evaluations: list[tuple[str, int, float]] = field(default_factory=list)

    @property
    def patients(self):
        return {note.patient for note in self.notes.values()}

    def import_notes(self, import_id, patients_by_note_id):
        self.import_ids.append(import_id)
        for note_id, patient in patients_by_note_id.items():
            self.note_sequence += 1
            self.notes.setdefault(note_id, Note(patient, import_id, self.note_sequence))

    def add_answer(self, kind, source, patient, phenotype, value):
        last_sequence = max(note.sequence for note in self.notes.values() if note.patient == patient)
        self.answers.append(Answer(kind, source, patient, phenotype, self.meanings[phenotype], value, last_sequence))

    def add_imported_label(self, import_id, patient, phenotype, value):
        """A label that repeats the latest imported one rests on the same notes as that one."""
        key = ("import", patient, phenotype)
        earlier = [row for row in self._list_current_answers() if (row.kind, row.patient, row.phenotype) == key]
        if earlier and earlier[-1].value == value:
            self.answers.append(earlier[-1]._replace(source=import_id))
        else:
            self.add_answer("import", import_id, patient, phenotype, value)

    def add_rating(self, rater, patient, phenotype, value):
        if self.get_ratings().get((patient, phenotype, rater)) != value:
            self.add_answer("rating", rater, patient, phenotype, value)

    def undo_decision(self, patient, phenotype):
        key = ("decision", patient, phenotype)
        indexes = [index for index, row in enumerate(self.answers) if (row.kind, row.patient, row.phenotype) == key]
        del self.answers[indexes[-1]]

    def undo_import(self, import_id):
        self.import_ids.remove(import_id)
        self.answers = [answer for answer in self.answers if answer.source != import_id]
        self._remove_notes({note_id for note_id, note in self.notes.items() if note.import_id == import_id})

    def erase_patient(self, patient):
        self._remove_notes({note_id for note_id, note in self.notes.items() if note.patient == patient})

    def _remove_notes(self, note_ids):
        """Remove the notes, and each answer that was given after one of them had been added to its chart."""
        for note in [self.notes.pop(note_id) for note_id in note_ids]:
            self.answers = [
                answer
                for answer in self.answers
                if answer.patient != note.patient or answer.last_note_sequence < note.sequence
            ]

    def _list_current_answers(self):
        return [answer for answer in self.answers if answer.meaning == self.meanings[answer.phenotype]]

    def get_ratings(self):
        """Return each rater's latest answer, by patient, phenotype and rater."""
        ratings = [answer for answer in self._list_current_answers() if answer.kind == "rating"]
        return {(rating.patient, rating.phenotype, rating.source): rating.value for rating in ratings}

    def get_outcomes(self):
        """Return the label or dispute of each patient and phenotype that has one."""
        logs = {}
        for answer in self._list_current_answers():
            logs.setdefault((answer.patient, answer.phenotype), []).append(answer)
        return {question: outcome for question, log in logs.items() if (outcome := replay_answers(log))}

    def get_labels(self):
        return {question: outcome for question, outcome in self.get_outcomes().items() if outcome != DISPUTE}


def replay_answers(answers):
    """A senior outranks the raters, who outrank an import. A rating after a decision goes back to a senior."""
    imported = settled = None
    ratings = {}
    was_decided = False
    for answer in answers:
        if answer.kind == "import":
            imported = Outcome(answer.value, "import")
        elif answer.kind == "decision":
            settled = Outcome(answer.value, "adjudication")
            was_decided = True
        else:
            ratings[answer.source] = answer.value
            if len(ratings) == RATINGS_PER_CHART:
                is_disputed = was_decided or len(set(ratings.values())) > 1
                settled = DISPUTE if is_disputed else Outcome(answer.value, "agreement")
    return settled or imported
