"""The 26 output units of Sejnowski and Rosenberg (1987), with the symbols that switch each on.

The table follows a secondary transcription, except that `J` is the voiced form of `C`. That source
gave it the features of `G`, and the two could not have been told apart.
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

PHONEME_CODES = np.array([[symbol in on for on in ARTICULATION.values()] for symbol in PHONEMES], float)
STRESS_CODES = np.array([[symbol in on for on in STRESS.values()] for symbol in STRESSES], float)
_DIRECTIONS = PHONEME_CODES / np.linalg.norm(PHONEME_CODES, axis=1, keepdims=True)


def nearest_phonemes(outputs: np.ndarray) -> np.ndarray:
    """For each row of outputs, the phoneme at the smallest angle to its articulatory part."""
    return (outputs[:, : len(ARTICULATION)] @ _DIRECTIONS.T).argmax(axis=1)
