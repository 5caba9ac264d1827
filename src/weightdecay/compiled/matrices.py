"""Arithmetic on small matrices, so that the model's code can read as mathematics.

A matrix is an array in C order whose rows are padded with zeros to a multiple of WIDTH entries. A vector is one such
row. Each function writes into its first argument, since compiled code never allocates.
"""

from .jit import inline
from .lanes import WIDTH, Array, add_to, load, splat, store, total


@inline
def assign(out: Array, source: Array) -> None:
    """Set `out` to `source`. If `out` has more rows than `source`, set the others to zero."""
    for flat in range(0, source.size, WIDTH):
        store(out, (None, flat), load(source, (None, flat)))
    for flat in range(source.size, out.size, WIDTH):
        store(out, (None, flat), 0.0)


@inline
def assign_scaled(out: Array, factor: float, source: Array) -> None:
    """Set `out` to factor × source. The two may be the same array."""
    for flat in range(0, out.size, WIDTH):
        store(out, (None, flat), factor * load(source, (None, flat)))


@inline
def add_scaled(out: Array, factor: float, source: Array) -> None:
    """Add factor × source to `out`."""
    for flat in range(0, out.size, WIDTH):
        add_to(out, (None, flat), factor * load(source, (None, flat)))


@inline
def assign_where(out: Array, indicator: Array, value: float, otherwise: float) -> None:
    """Set the vector `out` to `value` where `indicator` is 1, and to `otherwise` where it is 0."""
    for b in range(0, len(out), WIDTH):
        chosen = load(indicator, b)
        store(out, b, chosen * value + (1.0 - chosen) * otherwise)


@inline
def multiply(out: Array, first: Array, second: Array) -> None:
    """Set the vector `out` to the entrywise product of two vectors."""
    for b in range(0, len(out), WIDTH):
        store(out, b, load(first, b) * load(second, b))


@inline
def subtract_scaled_where(out: Array, indicator: Array, factor: float, source: Array) -> None:
    """Subtract factor × source from the vector `out` where `indicator` is 1."""
    for b in range(0, len(out), WIDTH):
        add_to(out, b, -factor * load(indicator, b) * load(source, b))


@inline
def scale_rows(A: Array, d: Array) -> None:
    """Replace A by diag(d) A."""
    for a in range(len(A)):
        for b in range(0, A.shape[1], WIDTH):
            store(A, (a, b), d[a] * load(A, (a, b)))


@inline
def scale_rows_and_columns(A: Array, d: Array) -> None:
    """Replace A by diag(d) A diag(d)."""
    for a in range(len(A)):
        for b in range(0, A.shape[1], WIDTH):
            store(A, (a, b), d[a] * load(d, b) * load(A, (a, b)))


@inline
def add_to_diagonal(A: Array, value: float, count: int) -> None:
    """Add a number to the first `count` entries on the diagonal of A."""
    for a in range(count):
        A[a, a] += value


@inline
def inner(A: Array, B: Array) -> float:
    """Return the sum of A × B over all entries."""
    result = splat(0.0)
    for flat in range(0, A.size, WIDTH):
        result += load(A, (None, flat)) * load(B, (None, flat))
    return total(result)
