"""Deleting stored points that no experiment uses, where it is safe to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..atomic import PARTIAL
from ..sweeps.points import Point
from .index import Index, rewrite
from .names import generation_of, job_of
from .receipts import Receipt, data_receipt
from .shard import SUFFIX, records_in

Rows = dict[int, set[int]]  # by the offset of their record


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def _prune_folder(folder: Path, used: Mapping[Path, Rows], needed_keys: set[str]) -> str:
    before, seconds = _size(folder), 0.0
    gone: set[str] = set()
    ours = [path for path in folder.iterdir() if path.is_file() and generation_of(path)]
    for shard in (path for path in ours if path.suffix == SUFFIX):
        rows = used.get(shard, {})
        unused = [
            (key, record.label.seconds[row])
            for record in records_in(shard)
            for row, key in enumerate(record.label.keys)
            if row not in rows.get(record.offset, ())
        ]
        gone.update(key for key, _ in unused)
        seconds += sum(taken for _, taken in unused)
        if not rows:
            shard.unlink()
        elif unused:
            rewrite(shard, {offset: sorted(kept) for offset, kept in rows.items()})
    jobs = {job_of(shard) for shard in folder.glob(f"*{SUFFIX}")}
    for path in [*ours, *folder.glob(f".*{PARTIAL}")]:
        if path.suffix in (PARTIAL, ".plan", ".damaged") or (path.suffix == ".done" and path.stem not in jobs):
            path.unlink()
    if before == _size(folder):
        return ""
    spare = f" and spare copies or replicas of {len(gone & needed_keys):,}" if gone & needed_keys else ""
    return (
        f"deleted {len(gone - needed_keys):,} points{spare}, which took {seconds / 3600:.2g} core-hours;"
        f" freed {before - _size(folder):,} bytes"
    )


def prune(root: Path, experiments: Mapping[str, Sequence[Point]]) -> Iterator[str]:
    """A line for each experiment that lost something or was spared.

    One whose points are not all stored has been edited, perhaps for a moment, so nothing that it may
    have used is touched. The same goes for one that the config does not name.
    """
    index, used = Index.of(root), defaultdict[Path, Rows](lambda: defaultdict(set))
    reasons = {}
    for name, points in experiments.items():
        missing = 0
        for point in points:
            spans = [span for _, span in index.cover(point)]
            missing += None in spans
            for span in filter(None, spans):
                assert span.holder.record
                used[span.holder.record.shard][span.holder.record.offset].add(span.row)
        if missing:
            reasons[name] = f"{missing:,} of its {len(points):,} current points are not stored"
    folders = sorted(path for path in root.glob("[!.]*") if path.is_dir())
    for name in [*reasons, *(folder.name for folder in folders if folder.name not in experiments)]:
        receipt = Receipt.read(data_receipt(root, name))
        for holder in receipt.holders if receipt else ():
            reasons.setdefault(holder, f"'{name}', which is edited or not in the config, has used its points")

    keys = {point.key for points in experiments.values() for point in points}
    for folder in (folder for folder in folders if folder.name in experiments):
        if folder.name in reasons:
            yield f"{folder.name}: left alone, since {reasons[folder.name]}"
        elif outcome := _prune_folder(folder, used, keys):
            yield f"{folder.name}: {outcome}"
    calls = {marker.stem.rpartition("-")[0] for marker in root.glob("*/*.done")}
    for plan in root.glob("*.plan"):
        if plan.stem not in calls:
            plan.unlink()
