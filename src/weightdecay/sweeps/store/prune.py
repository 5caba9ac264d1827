"""Deleting the stored points that no experiment uses, where that is safe."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..expand.points import Point
from .index import Index, rewrite
from .names import SHARD, generation_of
from .shard import records_in

Rows = dict[int, set[int]]  # the rows of a shard, by the offset of their record


def _shards_in(folder: Path) -> list[Path]:
    """Return the shards that we wrote, and none of the user's own copies or notes."""
    return [path for path in folder.glob(f"*{SHARD}") if path.is_file() and generation_of(path)]


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in _shards_in(folder))


def _prune_folder(folder: Path, used: Mapping[Path, Rows], needed_keys: set[str]) -> str:
    """Delete the rows that are not `used`, and return a description of them, which is empty if there were none."""
    size_before, seconds = _size(folder), 0.0
    deleted: set[str] = set()
    for shard in _shards_in(folder):
        rows = used.get(shard, {})
        unused = [
            (key, record.label.seconds[row])
            for record in records_in(shard)
            for row, key in enumerate(record.label.keys)
            if row not in rows.get(record.offset, ())
        ]
        deleted.update(key for key, _ in unused)
        seconds += sum(taken for _, taken in unused)
        if not rows:
            shard.unlink()
        elif unused:
            rewrite(shard, {offset: sorted(kept) for offset, kept in rows.items()})
    if size_before == _size(folder):
        return ""
    spare = f" and spare copies or replicas of {len(deleted & needed_keys):,}" if deleted & needed_keys else ""
    return (
        f"deleted {len(deleted - needed_keys):,} points{spare}, which took {seconds / 3600:.2g} core-hours;"
        f" freed {size_before - _size(folder):,} bytes"
    )


def prune(
    store: Path, experiments: Mapping[str, Sequence[Point]], last_used: Mapping[str, Iterable[str]]
) -> Iterator[str]:
    """Prune the folders of these experiments, and yield a line for each that lost something or was spared.

    An experiment whose points are not all stored has been edited, perhaps only for a moment, so no folder that it may
    have used is touched. The same goes for one that the config no longer names. `last_used` gives the folders that
    held each experiment's points when it last ran.
    """
    index, used = Index.of(store), defaultdict[Path, Rows](lambda: defaultdict(set))
    spared: dict[str, str] = {}  # the reason for each folder
    for name, points in experiments.items():
        missing = 0
        for point in points:
            spans = [span for _, span in index.cover(point)]
            missing += None in spans
            for span in filter(None, spans):
                assert span.holder.record
                used[span.holder.record.shard][span.holder.record.offset].add(span.row)
        if missing:
            spared[name] = f"{missing:,} of its {len(points):,} current points are not stored"
    for name in [*spared, *(name for name in last_used if name not in experiments)]:
        for holder in last_used.get(name, ()):
            spared.setdefault(holder, f"'{name}', which is edited or not in the config, has used its points")

    keys = {point.key for points in experiments.values() for point in points}
    for name in sorted(name for name in experiments if (store / name).is_dir()):
        if name in spared:
            yield f"{name}: left alone, since {spared[name]}"
        elif outcome := _prune_folder(store / name, used, keys):
            yield f"{name}: {outcome}"
