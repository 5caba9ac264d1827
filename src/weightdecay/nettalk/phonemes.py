"""The 26 output units of Sejnowski and Rosenberg (1987), and the symbols of the corpus that switch each unit on.

21 units stand for features of articulation, and 5 for stress and the boundaries of syllables. The table follows a
secondary transcription of theirs, except that `J` is here the voiced form of `C`. The transcription gives `J` the same
features as `G`, so that no network could tell the two apart.
"""

import numpy as np

ARTICULATION = {
    "front1": "bfimpvwEIQY!*",
    "front2": "elADEMTXY@!",
    "central1": "dnstzALOXY*^",
    "central2": "arxyCJKNOSWZ#+",
    "back1": "cgkGKQRUW#",
    "back2": "hou",
    "stop": "bdgkptQ",
    "nasal": "mnGMN",
    "fricative": "fsvzDKSTZ",
    "affricative": "CJKQX!#",
    "glide": "hwy*",
    "liquid": "lrLR",
    "voiced": "bdglmnrvwyzDGJLMNQRZ#*",
    "tensed": "aeiouAOWY+",
    "high": "iuIUWY",
    "medium": "ceoxAEOW+",
    "low": "a@*^",
    "silent": "-",
    "elide": "-",
    "pause": "",
    "fullstop": "",
}
STRESS = {"right": ">", "left": "<", "strong": "12", "weak": "01", "boundary": ""}

PHONEMES = "".join(sorted(set("".join(ARTICULATION.values()))))
STRESSES = "".join(sorted(set("".join(STRESS.values()))))

# These have a row for each symbol and a column for each unit, with a 1 where the symbol switches the unit on.
PHONEME_CODES = np.array([[symbol in on for on in ARTICULATION.values()] for symbol in PHONEMES], float)
STRESS_CODES = np.array([[symbol in on for on in STRESS.values()] for symbol in STRESSES], float)
_DIRECTIONS = PHONEME_CODES / np.linalg.norm(PHONEME_CODES, axis=1, keepdims=True)


def nearest_phonemes(outputs: np.ndarray) -> np.ndarray:
    """Return, for each row of outputs, the index in PHONEMES of the phoneme whose code is at the smallest angle to it.

    Only the units of articulation count. This is the choice behind the error rate in Krogh and Hertz's Fig. 2.
    """
    return (outputs[:, : len(ARTICULATION)] @ _DIRECTIONS.T).argmax(axis=1)
