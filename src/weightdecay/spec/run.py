"""What every kind of experiment declares: its outputs, their size, and its cost."""

from collections.abc import Mapping
from enum import IntEnum
from math import prod
from typing import Any, ClassVar, NamedTuple, TypeAlias

from .numbers import Range
from .settings import Settings, SettingsError

MAX_NUMBERS = 100_000_000  # in the outputs of one point: 0.8 GB
MAX_BYTES = 64e9  # estimated, for one point on one core
MAX_SECONDS = 10_000_000  # estimated, for one point on one core: four months

Result: TypeAlias = dict[str, Any]
"""An array for each output, or a text that becomes an attribute of the file."""

Dimensions: TypeAlias = dict[str, int | tuple[float, ...]]
"""For each dimension its length, or else its coordinate."""


class Status(IntEnum):
    SUCCESS = 0
    DIVERGED = 1
    NOT_CONVERGED = 2
    DOES_NOT_EXIST = 3
    INPUT_FAILED = 4  # the result that this point starts from, or takes its schedule from, had failed
    UNRESOLVED = 5  # the answer cannot be known in double precision, and is NaN from there on


class Output(NamedTuple):
    dims: tuple[str, ...]
    long_name: str
    is_coordinate: bool = False


STATUS = {"status": Output((), "outcome of the run")}


def length(dimension: int | tuple[float, ...]) -> int:
    return dimension if isinstance(dimension, int) else len(dimension)


def numbers_in(outputs: Mapping[str, Output], dimensions: Dimensions) -> int:
    return sum(prod(length(dimensions[dim]) for dim in output.dims) for output in outputs.values())


class Run(Settings):
    """The settings of one point of an experiment."""

    kind: ClassVar[str]
    title: ClassVar[str]
    references: ClassVar[str]
    dimension_names: ClassVar[dict[str, str]] = {}  # the long name of each dimension

    def outputs(self) -> Mapping[str, Output]:
        """The variables of the result. The first is the one that a quick look plots."""
        raise NotImplementedError

    def dimensions(self) -> Dimensions:
        return {}

    def shapes(self) -> dict[str, list[int]]:
        dimensions = self.dimensions()
        return {name: [length(dimensions[dim]) for dim in output.dims] for name, output in self.outputs().items()}

    def seconds(self) -> float:
        """A rough cost on one core. It sizes shards and cluster jobs."""
        return 1e-3

    def threads(self) -> int:
        """How many cores one point can use."""
        return 1

    def block_size(self) -> int:
        """The replicas that are solved together, or 0 if the point cannot be solved in parts.

        Above 0, the solver also takes a range of replicas, which starts at a multiple of this, and
        returns a `status` for each. A replica's numbers must not depend on how many there are.
        """
        return 0

    def replica_count(self) -> int:
        """The replicas of a point that can be solved in parts. Any other counts as one."""
        return vars(self)["replicas"] if self.block_size() else 1

    def working_bytes(self) -> float:
        """The memory that one thread needs, beside the outputs."""
        return 0.0

    def files(self) -> tuple[str, ...]:
        """The files that the run reads. Their contents enter its key."""
        return ()

    def canonical(self) -> dict[str, Any]:
        """What the numbers depend on, in one spelling. Points that agree in this and in their files share a key."""
        settings = {key: value.values() if type(value) is Range else value for key, value in vars(self).items()}
        if self.block_size():
            del settings["replicas"]
        if files := self.files():
            return {key: value for key, value in settings.items() if value not in files}
        return settings

    def check_size(self) -> None:
        """Refuse a point whose output is past the limit."""
        numbers = numbers_in(self.outputs(), self.dimensions())
        if numbers > MAX_NUMBERS:
            sizes = ", ".join(f"{dim}: {length(values):,}" for dim, values in self.dimensions().items())
            raise SettingsError(
                f"the output of one point has {numbers:,} numbers ({sizes}), past the limit of {MAX_NUMBERS:,}"
            )

    def checked_seconds(self) -> float:
        """`seconds`, refusing a point that would never end, or not fit in memory."""
        seconds = self.seconds()
        if seconds > MAX_SECONDS:
            raise SettingsError(f"one point would take about {seconds:.0e} s, past the limit of {MAX_SECONDS:.0e} s")
        if self.working_bytes() > MAX_BYTES:
            gigabytes = self.working_bytes() / 1e9
            raise SettingsError(
                f"one point would need about {gigabytes:,.0f} GB, past the limit of {MAX_BYTES / 1e9:.0f} GB"
            )
        return seconds
