"""Which words a run trains and tests on."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..spec.nettalk import Nettalk
from ..spec.settings import SettingsError
from . import corpus
from .corpus import Word


def in_tuning_pool(word: Word) -> bool:
    """A fixed third of the words. Main runs never test on these, and tuning runs use no others."""
    return zlib.crc32(word.letters.encode()) % 3 == 0


@lru_cache(maxsize=4)
def _counts(path: str, *version: int) -> tuple[int, int]:
    words = corpus.read(path).words
    return len(words), sum(map(in_tuning_pool, words))


def check_files(run: Nettalk) -> None:
    """Refuse more words than the corpus has. One that is yet to be downloaded has at most its known rows."""
    if Path(run.corpus).exists():
        stat = Path(run.corpus).stat()
        words, tuning = _counts(run.corpus, stat.st_size, stat.st_ctime_ns)
        for_tests, for_both = (tuning, tuning) if run.pool == "tuning" else (words - tuning, words)
    else:
        for_tests = for_both = corpus.ROWS
    for key, found in (("test_words", for_tests), ("words", for_both - run.test_words)):
        if found < getattr(run, key):
            raise SettingsError(
                f"{key}: the corpus has {found:,} to give in the {run.pool} pool, not {getattr(run, key):,}"
            )


def choose_words(run: Nettalk, words: Sequence[Word], rng: np.random.Generator) -> tuple[list[Word], list[Word]]:
    """Training and test words, with none in both."""
    tuning = run.pool == "tuning"
    shuffled = [words[n] for n in rng.permutation(len(words))]
    test = [word for word in shuffled if in_tuning_pool(word) == tuning][: run.test_words]
    tested = set(test)
    # From the far end, since the near one has been picked over for test words.
    train = [word for word in reversed(shuffled) if word not in tested and (in_tuning_pool(word) or not tuning)]
    return train[: run.words], test
