"""Choosing the words on which a run trains and is tested.

A fixed third of the corpus is the tuning pool. Runs that serve to choose settings, such as the learning rate, use only
those words. The main runs are never tested on them, so their test errors are not flattered by that choice.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..settings.base import SettingsError
from ..settings.nettalk import Nettalk
from . import corpus
from .corpus import Word


def in_tuning_pool(word: Word) -> bool:
    """Return whether a word is in the tuning pool, which depends on its spelling alone."""
    return zlib.crc32(word.letters.encode()) % 3 == 0


@lru_cache(maxsize=4)
def _counts(path: str, *version: int) -> tuple[int, int]:
    """Return the numbers of words in a file and in its tuning pool. A new `version` has the file read again."""
    words = corpus.read(path).words
    return len(words), sum(map(in_tuning_pool, words))


def check_files(run: Nettalk) -> None:
    """Raise a SettingsError if the run asks for more words than its pool has.

    If the corpus has not been downloaded yet, the limit is the number of rows that it is known to have.
    """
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
    """Return the training words and the test words, drawn at random so that no word is in both."""
    tuning = run.pool == "tuning"
    shuffled = [words[n] for n in rng.permutation(len(words))]
    test = [word for word in shuffled if in_tuning_pool(word) == tuning][: run.test_words]
    tested = set(test)
    # The test words came from the front of the list, and left mostly words of the other pool there. Taking the
    # training words from the back keeps them an unbiased sample.
    train = [word for word in reversed(shuffled) if word not in tested and (in_tuning_pool(word) or not tuning)]
    return train[: run.words], test
