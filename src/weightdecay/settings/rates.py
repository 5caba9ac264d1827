"""The settings that can follow a schedule, and so can be controls."""

from typing import NamedTuple


class RateInfo(NamedTuple):
    long_name: str
    bounds: tuple[float, float]  # as a control, by default
    against: str | None  # the learning rate that sets its scale


RATES = {
    "eta": RateInfo("learning rate", (0.0, 4.0), "eta"),
    "gamma": RateInfo("weight decay", (-0.1, 0.1), "eta"),
    "eta_v": RateInfo("learning rate of the output weights", (0.0, 4.0), "eta_v"),
    "gamma_v": RateInfo("weight decay of the output weights", (-0.1, 0.1), "eta_v"),
    "dropout": RateInfo("dropout probability", (0.0, 0.9), None),
}
