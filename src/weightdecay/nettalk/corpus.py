"""Reading and fetching the NETtalk corpus, which is © 1988 Terrence J. Sejnowski."""

import hashlib
import re
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from ..atomic import replacing
from ..spec.nettalk import UCI
from ..spec.settings import SettingsError
from .phonemes import PHONEMES, STRESSES

ROWS = 20_008
MAX_BYTES = 50_000_000  # the corpus has half a million
_NOTICE_LINES = 30
_ROW = re.compile(rf"([a-z]+)\s+([{re.escape(PHONEMES)}]+)\s+([{STRESSES}]+)\s+\d")


class Word(NamedTuple):
    letters: str
    phonemes: str
    stresses: str


class Corpus(NamedTuple):
    words: list[Word]  # the first pronunciation of each spelling
    malformed: int
    repeated: int
    sha256: str


def parse(data: bytes, source: str) -> Corpus:
    """The words of a file, after any notice at its top. `source` names it in an error."""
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
    try:
        with open(path, "rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SettingsError(f"corpus: cannot read {path}: {error.strerror}") from None


def download(url: str, path: Path) -> None:
    """Fetch the corpus, and keep it only if it is whole and parses."""
    try:
        with urlopen(url, timeout=30) as response:
            data = response.read(MAX_BYTES + 1)
            announced = int(response.headers.get("Content-Length", 0))
        if len(data) < min(announced, MAX_BYTES):
            raise HTTPException("the transfer was cut short")
        found = parse(data, "what it sent")
        # A copy from elsewhere may be an extract, but only its announced length can show that it is meant as one.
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
