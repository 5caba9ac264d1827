"""The base class of every kind of experiment, which declares the variables of its result and their shapes."""

from collections.abc import Mapping
from enum import IntEnum
from math import prod
from typing import Any, ClassVar, NamedTuple, TypeAlias

from .base import Settings, SettingsError
from .numbers import Range

MAX_NUMBERS = 100_000_000  # The outputs of one point may hold this many numbers, which take 0.8 GB.

Result: TypeAlias = dict[str, Any]
"""What a solver returns: an array for each output, and any texts that are to become attributes of the file."""

Dimensions: TypeAlias = dict[str, int | tuple[float, ...]]
"""The dimensions of a result. Each has the values of its coordinate, or just a length if it counts from 0."""


class Status(IntEnum):
    """How a run ended. Every result has a variable `status` with one of these values."""

    SUCCESS = 0
    DIVERGED = 1
    NOT_CONVERGED = 2
    DOES_NOT_EXIST = 3
    INPUT_FAILED = 4  # The result from which this point takes its start or its schedule had failed.
    UNRESOLVED = 5  # The answer cannot be known in double precision, and is NaN from there on.


class Output(NamedTuple):
    """The description of one variable of a result."""

    dims: tuple[str, ...]
    long_name: str
    is_coordinate: bool = False  # A coordinate labels other variables, as `interval_start` labels a schedule.
    flags: type[IntEnum] | None = None  # If the values are codes, this names them.


STATUS = {"status": Output((), "outcome of the run", flags=Status)}


def length(dimension: int | tuple[float, ...]) -> int:
    """Return the length of a dimension, which is given either as that length or as its coordinate."""
    return dimension if isinstance(dimension, int) else len(dimension)


def numbers_in(outputs: Mapping[str, Output], dimensions: Dimensions) -> int:
    """Return how many numbers these outputs hold in all."""
    return sum(prod(length(dimensions[dim]) for dim in output.dims) for output in outputs.values())


class Run(Settings):
    """The settings of one point of an experiment, which is one call of a solver. Each kind is a subclass.

    The estimates of a point's time and memory are not declared here, but in `costs.py`.
    """

    kind: ClassVar[str]  # A config selects the class by this name.
    title: ClassVar[str]  # This and `references` become attributes of the result.
    references: ClassVar[str]
    dimension_names: ClassVar[dict[str, str]] = {}  # This gives the `long_name` of each dimension.

    def outputs(self) -> Mapping[str, Output]:
        """Return the variables of the result, by name. A quick look plots the first."""
        raise NotImplementedError

    def dimensions(self) -> Dimensions:
        """Return the dimensions that the outputs use."""
        return {}

    def shapes(self) -> dict[str, list[int]]:
        """Return the shape of each output's array."""
        dimensions = self.dimensions()
        return {name: [length(dimensions[dim]) for dim in output.dims] for name, output in self.outputs().items()}

    def threads(self) -> int:
        """Return the largest number of cores that this point can keep busy."""
        return 1

    def block_size(self) -> int:
        """Return how many replicas the solver computes together, or 0 if the point cannot be solved in parts.

        If this is above 0, the solver must also accept a range of replicas, which starts at a multiple of the block
        size, and return a `status` for each. A replica's numbers must not depend on how many replicas there are.
        """
        return 0

    def replica_count(self) -> int:
        """Return the number of replicas, or 1 if the point cannot be solved in parts."""
        return vars(self)["replicas"] if self.block_size() else 1

    def files(self) -> tuple[str, ...]:
        """Return the paths of the files that the run reads. Their contents are hashed into its key."""
        return ()

    def canonical(self) -> dict[str, Any]:
        """Return the settings on which the numbers depend, each in one standard spelling.

        Two points share a key in the store if they agree in this and in the contents of their files.
        """
        settings = {key: value.values() if type(value) is Range else value for key, value in vars(self).items()}
        if self.block_size():  # Replicas are stored one by one, so asking for more keeps those that exist.
            del settings["replicas"]
        if files := self.files():  # A file counts by its contents, and not by its path.
            return {key: value for key, value in settings.items() if value not in files}
        return settings

    def check_size(self) -> None:
        """Refuse a point whose outputs hold more than `MAX_NUMBERS` numbers."""
        numbers = numbers_in(self.outputs(), self.dimensions())
        if numbers > MAX_NUMBERS:
            sizes = ", ".join(f"{dim}: {length(values):,}" for dim, values in self.dimensions().items())
            raise SettingsError(
                f"the output of one point has {numbers:,} numbers ({sizes}), past the limit of {MAX_NUMBERS:,}"
            )
