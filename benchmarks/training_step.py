"""Time one training step of the published CNN: the fast path against `Conv1d` on length-sorted batches.

    python -m benchmarks.training_step

Both start from the same weights, read the same batches of generated notes, and take a whole step: forward,
backward, Adadelta on every weight including the word vectors, and the norm cap. Prints JSON.
"""

import json
import time
from collections.abc import Callable, Sequence

# isort: split
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from phenotyping.engine.estimators.cnn.network import FilterBank
from phenotyping.engine.estimators.paper_cnn.training import FoldTrainer, build_random_bank, compute_pooled_features
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch, join_with_padding
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID, SymbolIds

WIDTHS = (1, 2, 3, 4, 5)
FILTER_COUNT = 100
DIMENSIONS = 100
DROPOUT = 0.5
MAX_NORM = 3.0
VOCABULARY_SIZE = 20000
NOTE_COUNT = 1280
NOTE_TOKENS = 2000
BATCH_SIZE = 32
ZIPF_EXPONENT = 1.17  # About 6,700 distinct words in 64,000 tokens. Clinical text has 6,000 to 7,500.
TIMED_BATCHES = slice(2, None, 5)
REPEAT_COUNT = 5


class StockCnn(nn.Module):
    def __init__(self, banks: Sequence[FilterBank], embedding: Tensor) -> None:
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(embedding.clone(), freeze=False, padding_idx=PADDING_ID)
        self.convolutions = nn.ModuleList(nn.Conv1d(DIMENSIONS, FILTER_COUNT, bank.width) for bank in banks)
        for convolution, bank in zip(self.convolutions, banks, strict=True):
            convolution.load_state_dict({"weight": bank.kernels.transpose(1, 2), "bias": bank.biases})
        self.head = nn.Linear(FILTER_COUNT * len(banks), 1)
        heads = torch.cat([bank.output_weights for bank in banks])
        self.head.load_state_dict({"weight": heads[None], "bias": torch.zeros(1)})
        self.optimiser = torch.optim.Adadelta(self.to(DEVICE).parameters(), rho=0.95)

    def compute_features(self, words: Tensor) -> Tensor:
        vectors = self.embed(words).transpose(1, 2).contiguous()
        peaks = [functional.adaptive_max_pool1d(convolve(vectors), 1) for convolve in self.convolutions]
        return torch.cat(peaks, 1)[..., 0].relu()

    def step(self, words: Tensor, labels: Tensor) -> float:
        self.optimiser.zero_grad()
        logits = self.head(functional.dropout(self.compute_features(words), DROPOUT))[:, 0]
        loss = functional.binary_cross_entropy_with_logits(logits, labels)
        loss.backward()
        self.optimiser.step()
        self.head.weight.data.renorm_(2, 0, MAX_NORM)
        return loss.item()


def generate_sorted_batches() -> list[list[SymbolIds]]:
    """Return batches of notes whose words follow Zipf's law and whose lengths vary as discharge summaries' do."""
    generator = np.random.default_rng(0)
    frequencies = np.arange(1, VOCABULARY_SIZE + 1) ** -ZIPF_EXPONENT
    lengths = np.sort(generator.lognormal(np.log(NOTE_TOKENS), 0.3, NOTE_COUNT).astype(int))
    words = generator.choice(VOCABULARY_SIZE, lengths.sum(), p=frequencies / frequencies.sum()) + FIRST_SYMBOL_ID
    notes = [join_with_padding([note]) for note in np.split(words, lengths.cumsum()[:-1])]
    return [notes[first : first + BATCH_SIZE] for first in range(0, NOTE_COUNT, BATCH_SIZE)][TIMED_BATCHES]


def time_steps(step: Callable[[int], float], count: int) -> float:
    start = time.perf_counter()
    for index in range(count):
        step(index)
    return (time.perf_counter() - start) / count


def measure_step() -> dict[str, float]:
    generator = torch.Generator().manual_seed(0)
    embedding = functional.normalize(torch.randn(FIRST_SYMBOL_ID + VOCABULARY_SIZE, DIMENSIONS, generator=generator))
    embedding[:FIRST_SYMBOL_ID] = 0
    banks = [build_random_bank(width, FILTER_COUNT, DIMENSIONS, generator) for width in WIDTHS]
    fast = FoldTrainer(banks, embedding.to(DEVICE), dropout=DROPOUT, max_norm=MAX_NORM)
    stock = StockCnn(banks, embedding)
    labels = (torch.rand(BATCH_SIZE, generator=generator) < 0.2).float().to(DEVICE)
    batches = generate_sorted_batches()
    # Padding is done ahead, in the baseline's favour. The fast path builds each batch on the clock.
    padded = [
        nn.utils.rnn.pad_sequence([torch.tensor(note).long() for note in notes], batch_first=True).to(DEVICE)
        for notes in batches
    ]
    # The two can differ only where the winning window is centred on padding, which the fast path skips.
    difference = (
        stock.compute_features(padded[0]) - compute_pooled_features(fast.banks, fast.embedding, SymbolBatch(batches[0]))
    ).abs()

    steps = (
        lambda index: stock.step(padded[index], labels),
        lambda index: fast.step(SymbolBatch(batches[index]), labels, generator),
    )
    stock_s, fast_s = np.min([[time_steps(step, len(batches)) for step in steps] for _ in range(REPEAT_COUNT)], 0)
    return {
        "ratio": round(stock_s / fast_s, 1),
        "conv1d_ms": round(stock_s * 1000, 1),
        "fast_ms": round(fast_s * 1000, 1),
        "fraction_of_features_equal": round((difference < 1e-5).float().mean().item(), 4),
        "tokens_per_note": round(np.mean([len(note) for notes in batches for note in notes])),
        "threads": torch.get_num_threads(),
    }


if __name__ == "__main__":
    print(json.dumps(measure_step()))
