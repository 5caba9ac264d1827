"""One run of NETtalk, which trains a network on a random set of words and tests it on others after every epoch."""

from collections.abc import Sequence

import numpy as np

from ..compiled.lanes import aligned_zeros, padded
from ..parallel import checkpoint
from ..settings.nettalk import Nettalk
from ..settings.run import Result, Status
from . import corpus
from .backprop import OUTPUT_WIDTH, Network, Words, learn_words, respond
from .corpus import Word
from .phonemes import PHONEME_CODES, PHONEMES, STRESS_CODES, STRESSES, nearest_phonemes
from .pools import check_files, choose_words

# The network sees a window of seven letters, with 26 inputs for each, and pronounces the letter in the middle.
WINDOW, ALPHABET = 7, 26
OUTPUTS = PHONEME_CODES.shape[1] + STRESS_CODES.shape[1]
_WORK_PER_CALL = 400_000  # Ctrl-C is checked whenever the words trained on, times the hidden units, reach this.


def encode(words: Sequence[Word]) -> Words:
    """Return the inputs and the targets for every letter of the words."""
    # The words are joined by enough spaces that no window sees two of them. A space gets a negative number.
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
        active_inputs=np.where(windows >= 0, windows + ALPHABET * np.arange(WINDOW), -1),
        target=np.array(targets),
        codes=codes,
        output_mask=1.0 * (np.arange(OUTPUT_WIDTH) < OUTPUTS),
    )


def new_network(hidden: int, rng: np.random.Generator) -> Network:
    """Return a network whose weights are drawn uniformly between -0.3 and 0.3, as in Sejnowski and Rosenberg."""
    W1, step1 = aligned_zeros(2, WINDOW * ALPHABET + 1, padded(hidden))
    W2, step2 = aligned_zeros(2, hidden + 1, OUTPUT_WIDTH)
    for weights in (W1[:, :hidden], W2[:, :OUTPUTS]):
        weights[:] = rng.uniform(-0.3, 0.3, weights.shape)
    activity, hidden_error = aligned_zeros(2, padded(hidden))
    return Network(W1, W2, step1, step2, activity, hidden_error, aligned_zeros(OUTPUT_WIDTH))


def decay_by_word(run: Nettalk, words: Words) -> np.ndarray:
    """Return, for each word, the fraction of every weight that its update subtracts.

    Eq. (2) gives λ only up to a factor, so the setting `decay_per` chooses among three readings of it.
    """
    letters = np.diff(words.first_letter)
    once = np.ones(len(letters))
    return run.decay * {"letter": run.rate * letters, "word": run.rate * once, "update": once}[run.decay_per]


def _learning_curves(run: Nettalk, train: Words, test: Words, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Train a new network, and return its squared error per letter and its error rate on the test words.

    Each has an entry for the start and one for every epoch. They are NaN from the epoch at which the weights diverge.
    """
    net, decays = new_network(run.hidden, rng), decay_by_word(run, train)
    outputs = aligned_zeros(len(test.target), OUTPUT_WIDTH)
    right_phonemes = test.target // len(STRESSES)
    squared_error, error_rate = np.full((2, run.epochs + 1), np.nan)
    for epoch in range(run.epochs + 1):
        if epoch > 0:
            for order in np.array_split(rng.permutation(run.words), 1 + run.words * run.hidden // _WORK_PER_CALL):
                learn_words(net, train, order, decays, run.rate, run.momentum)
                checkpoint(len(order) / run.words / run.epochs)
        if not (np.isfinite(net.W1).all() and np.isfinite(net.W2).all()):
            break
        squared_error[epoch] = respond(net, test, outputs) / len(outputs)
        error_rate[epoch] = np.mean(nearest_phonemes(outputs) != right_phonemes)
    return squared_error, error_rate


def solve(run: Nettalk) -> Result:
    """Return the test errors of one run, from which Fig. 2 is made, and a description of the corpus that it used."""
    source = corpus.read(run.corpus)
    check_files(run)
    # Each size of training set has its own words, as in the paper. Runs that differ only in λ share their words.
    rng = np.random.default_rng([run.seed, run.words])
    train, test = map(encode, choose_words(run, source.words, rng))
    squared_error, error_rate = _learning_curves(run, train, test, rng)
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
