"""A default CNN trained in process, and the small labelled corpora that its tests use."""

import random
from itertools import cycle, islice

from phenotyping.engine.api import Classifier, Document, Hints, Passage, Resources, resolve_settings, unpack_highlights
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.tokenizer import tokenize
from phenotyping.engine.worker_api import Scorer, Trainer, TrainingExample
from tests.support.engine import build_random_vectors

FILLER_WORDS = [f"w{number}" for number in range(80)]


class TrainedCnn:
    """A default CNN, trained on `examples` and then stored and loaded."""

    def __init__(self, resources, examples, **hints):
        trainer = Trainer(kind="cnn", input="words", settings=resolve_settings("cnn", {}), resources=resources, seed=0)
        self.fit = trainer.fit(examples, lambda fraction, loss: None, hints=Hints(**hints), allow_unvalidated=True)
        self._scorer = Scorer([Classifier.from_bytes(self.fit.classifier.to_bytes())], resources)

    def get_probability(self, text):
        return self._score_text(text).probability

    def is_flagged(self, text):
        return self.get_probability(text) >= self.fit.threshold

    def get_highlights(self, text, fold=None):
        return unpack_highlights(self._score_text(text, fold).highlights)

    def get_evidence(self, text, fold=None):
        return " ".join(text[span.start : span.end] for span in self.get_highlights(text, fold) if span.weight > 0)

    def _score_text(self, text, fold=None):
        return self._scorer.score([[Document(text)]], [[fold]])[0][0]


def build_examples(positive_sentences, negative_sentences=("",), positive_count=20):
    """Return positive examples and then four times as many negative ones. Each class cycles through its sentences."""
    generator = random.Random(0)
    rows = [(sentence, True) for sentence in islice(cycle(positive_sentences), positive_count)]
    rows += [(sentence, False) for sentence in islice(cycle(negative_sentences), 4 * positive_count)]
    examples = []
    for index, (sentence, label) in enumerate(rows):
        filler = " ".join(generator.choices(FILLER_WORDS, k=12))
        examples.append(TrainingExample([Document(f"{filler}.\n\n{sentence}")], f"p{index}", label))
    return examples


def build_passage(note, phrase, patient="unlabelled"):
    return Passage(note, note.index(phrase), note.index(phrase) + len(phrase), patient)


def build_resources(*texts, vocabulary=None):
    """Return resources with a random vector for each filler word and each token of `texts`."""
    words = map(normalize_token, tokenize(" ".join([*FILLER_WORDS, ".", *texts])).surface_forms)
    return Resources(build_random_vectors(list(dict.fromkeys(words))), vocabulary)
