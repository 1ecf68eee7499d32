"""The public interface of the engine for training and scoring. It imports torch, so only `tasks` may import it."""

from collections.abc import Callable, Iterable

from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.cnn.gradients import compute_word_attributions, find_salient_phrases
from phenotyping.engine.scoring import ChartScore, Scorer
from phenotyping.engine.training import FitResult, Trainer, TrainingExample, assign_example_folds

__all__ = [
    "ChartScore",
    "FitResult",
    "Scorer",
    "Trainer",
    "TrainingExample",
    "assign_example_folds",
    "compute_word_attributions",
    "find_salient_phrases",
    "train_word_vectors",
]


def train_word_vectors(
    read_texts: Callable[[], Iterable[str]], *, seed: int, on_progress: Callable[[float], None]
) -> WordVectors:
    """Call `word2vec.train_word_vectors`. It is imported here so that retraining and scoring do not wait for gensim."""
    from phenotyping.engine.embeddings import word2vec

    return word2vec.train_word_vectors(read_texts, seed=seed, on_progress=on_progress)
