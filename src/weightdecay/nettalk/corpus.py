"""Reading and fetching the NETtalk corpus, which is © 1988 Terrence J. Sejnowski.

Each row of the file has a word, its phonemes, its stresses and a digit. There is one phoneme and one stress for each
letter of the word. A notice may stand above the first row.
"""

import hashlib
import re
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from ..atomic import replacing
from ..settings.base import SettingsError
from ..settings.nettalk import UCI
from .phonemes import PHONEMES, STRESSES

ROWS = 20_008  # in the whole corpus
MAX_BYTES = 50_000_000  # The whole corpus has half a million bytes.
_NOTICE_LINES = 30  # A notice at the top of a file may be this long.
_ROW = re.compile(rf"([a-z]+)\s+([{re.escape(PHONEMES)}]+)\s+([{STRESSES}]+)\s+\d")


class Word(NamedTuple):
    """A word and its pronunciation, as three strings of the same length."""

    letters: str
    phonemes: str
    stresses: str


class Corpus(NamedTuple):
    """The contents of a corpus file."""

    words: list[Word]  # the first pronunciation of each spelling
    malformed: int  # the number of rows that could not be read
    repeated: int  # the number of rows that gave a further pronunciation of a word
    sha256: str  # the hash of the file


def parse(data: bytes, source: str) -> Corpus:
    """Return the corpus that a file's bytes hold. `source` is the file's name, for error messages.

    A few malformed rows are skipped. If there are more than about one in twenty, the file is refused.
    """
    if len(data) > MAX_BYTES:
        raise SettingsError(f"corpus: {source} is past the limit of {MAX_BYTES:,} bytes")
    words: dict[str, Word] = {}
    malformed, repeated = [], 0
    for number, line in enumerate(data.decode("utf-8-sig", errors="replace").splitlines(), start=1):
        row = _ROW.fullmatch(line.strip())
        if row and len(row[1]) == len(row[2]) == len(row[3]):
            repeated += row[1] in words
            words.setdefault(row[1], Word(*row.groups()))
        elif line.strip() and (words or number > _NOTICE_LINES or "\t" in line.strip()):
            malformed.append(number)
    if not words or len(malformed) > 2 + len(words) // 20:
        found = f"{len(malformed):,} rows, from line {malformed[0]} on, are not" if malformed else "no row is"
        raise SettingsError(
            f"corpus: {source} is not the NETtalk corpus: {found}"
            " a word, its phonemes, its stresses and a digit, separated by tabs"
        )
    return Corpus(list(words.values()), len(malformed), repeated, hashlib.sha256(data).hexdigest())


def read(path: str | Path) -> Corpus:
    """Return the corpus in a file, or raise a SettingsError that says what is wrong with the file."""
    try:
        with open(path, "rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SettingsError(f"corpus: cannot read {path}: {error.strerror}") from None


def download(url: str, path: Path) -> None:
    """Download the corpus to `path`. Nothing is written unless it has arrived whole and can be parsed."""
    try:
        with urlopen(url, timeout=30) as response:
            data = response.read(MAX_BYTES + 1)
            announced = int(response.headers.get("Content-Length", 0))
        if len(data) < min(announced, MAX_BYTES):
            raise HTTPException("the transfer was cut short")
        found = parse(data, "what it sent")
        # Another server may offer an extract with fewer rows. Unless it announced the length, though, an extract cannot
        # be told from a transfer that broke off.
        rows = len(found.words) + found.malformed + found.repeated
        if (url == UCI or not announced) and (rows < ROWS or not data.rstrip()[-1:].isdigit()):
            raise HTTPException(f"the transfer was cut short, at row {rows:,} of {ROWS:,}")
    except (OSError, HTTPException, ValueError) as error:
        raise SettingsError(
            f"could not download the NETtalk corpus ({error}).\n"
            f"Get it from {url}\nand put it at {path.absolute()},\n"
            "or name a copy with --config nettalk_corpus=PATH."
        ) from None
    with replacing(path) as partial:
        partial.write_bytes(data)
