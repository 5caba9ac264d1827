"""One NETtalk run: choose the words, train with one update a word, and test after each epoch."""

from collections.abc import Sequence

import numpy as np

from ..compiled.lanes import aligned_zeros, padded
from ..kernels.backprop import OUTPUT_WIDTH, Network, Words, learn_words, respond
from ..parallel import checkpoint
from ..spec.nettalk import Nettalk
from ..spec.run import Result, Status
from . import corpus
from .corpus import Word
from .phonemes import PHONEME_CODES, PHONEMES, STRESS_CODES, STRESSES, nearest_phonemes
from .pools import check_files, choose_words

WINDOW, ALPHABET = 7, 26
OUTPUTS = PHONEME_CODES.shape[1] + STRESS_CODES.shape[1]
_SLICE_WEIGHTS = 400_000  # words × hidden units between checks for Ctrl-C


def encode(words: Sequence[Word]) -> Words:
    gap = " " * (WINDOW // 2)
    text = np.frombuffer((gap + gap.join(word.letters for word in words) + gap).encode(), np.uint8).astype(np.int64)
    windows = np.lib.stride_tricks.sliding_window_view(text - ord("a"), WINDOW)
    windows = windows[windows[:, WINDOW // 2] >= 0]
    targets = [
        PHONEMES.index(phoneme) * len(STRESSES) + STRESSES.index(stress)
        for word in words
        for phoneme, stress in zip(word.phonemes, word.stresses, strict=True)
    ]
    codes = aligned_zeros(len(PHONEMES) * len(STRESSES), OUTPUT_WIDTH)
    codes[:, :OUTPUTS] = [[*phoneme, *stress] for phoneme in PHONEME_CODES for stress in STRESS_CODES]
    return Words(
        first_letter=np.cumsum([0, *(len(word.letters) for word in words)]),
        active=np.where(windows >= 0, windows + ALPHABET * np.arange(WINDOW), -1),
        target=np.array(targets),
        codes=codes,
        real=1.0 * (np.arange(OUTPUT_WIDTH) < OUTPUTS),
    )


def new_network(hidden: int, rng: np.random.Generator) -> Network:
    """Weights uniform in ±0.3, as in Sejnowski and Rosenberg."""
    W1, step1 = aligned_zeros(2, WINDOW * ALPHABET + 1, padded(hidden))
    W2, step2 = aligned_zeros(2, hidden + 1, OUTPUT_WIDTH)
    for weights in (W1[:, :hidden], W2[:, :OUTPUTS]):
        weights[:] = rng.uniform(-0.3, 0.3, weights.shape)
    activity, blame = aligned_zeros(2, padded(hidden))
    return Network(W1, W2, step1, step2, activity, blame, aligned_zeros(OUTPUT_WIDTH))


def decay_by_word(run: Nettalk, words: Words) -> np.ndarray:
    letters = np.diff(words.first_letter)
    once = np.ones(len(letters))
    return run.decay * {"letter": run.rate * letters, "word": run.rate * once, "update": once}[run.decay_per]


def solve(run: Nettalk) -> Result:
    source = corpus.read(run.corpus)
    check_files(run)
    # Each size of training set has its own words, as in the paper. Runs that differ in λ share them.
    rng = np.random.default_rng([run.seed, run.words])
    train, test = map(encode, choose_words(run, source.words, rng))
    net, decays = new_network(run.hidden, rng), decay_by_word(run, train)
    outputs = aligned_zeros(len(test.target), OUTPUT_WIDTH)
    squared_error, error_rate = np.full((2, run.epochs + 1), np.nan)
    for epoch in range(run.epochs + 1):
        if epoch > 0:
            for order in np.array_split(rng.permutation(run.words), 1 + run.words * run.hidden // _SLICE_WEIGHTS):
                learn_words(net, train, order, decays, run.rate, run.momentum)
                checkpoint(len(order) / run.words / run.epochs)
        if not (np.isfinite(net.W1).all() and np.isfinite(net.W2).all()):
            break
        squared_error[epoch] = respond(net, test, outputs) / len(outputs)
        error_rate[epoch] = np.mean(nearest_phonemes(outputs) != test.target // len(STRESSES))
    return {
        "squared_error": squared_error,
        "error_rate": error_rate,
        "final_squared_error": squared_error[-1],
        "lowest_squared_error": np.nanmin(squared_error),
        "final_error_rate": error_rate[-1],
        "lowest_error_rate": np.nanmin(error_rate),
        "weights": (WINDOW * ALPHABET + 1) * run.hidden + (run.hidden + 1) * OUTPUTS,
        "corpus_words": len(source.words),
        "rows_malformed": source.malformed,
        "rows_repeated": source.repeated,
        "corpus_sha256": source.sha256,
        "status": Status.DIVERGED if np.isnan(squared_error[-1]) else Status.SUCCESS,
    }
