"""The command `weightdecay init`, which starts a project in a folder of its own."""

import argparse
import sys
from pathlib import Path

from . import WORKFLOW

_SHIPPED = Path(WORKFLOW).parents[1]
_BARE_SNAKEFILE = b"import weightdecay\n\n\ninclude: weightdecay.WORKFLOW\n"


def _contents(example: bool) -> dict[Path, bytes]:
    folders = {Path("profiles"): _SHIPPED / "profiles"} | ({Path(): _SHIPPED / "workflow/template"} if example else {})
    files = {
        place / path.relative_to(folder): path.read_bytes()
        for place, folder in folders.items()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    return {Path("Snakefile"): _BARE_SNAKEFILE, Path("config.yaml"): (_SHIPPED / "config.yaml").read_bytes()} | files


def init(folder: Path, papers: bool = False) -> None:
    """No file that exists is touched."""
    # The example's figure needs the example's experiment, so a config that is there already gets neither.
    for name, content in _contents(example=not papers and not (folder / "config.yaml").exists()).items():
        if (folder / name).exists():
            print(f"kept  {folder / name}")
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            print(f"wrote {folder / name}")
    print(f"Now run `snakemake` in {folder.resolve()}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="weightdecay")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "init", help="write a config.yaml, a Snakefile and the profiles"
    )
    command.add_argument("folder", nargs="?", type=Path, default=Path(), help="where; this folder if not given")
    command.add_argument(
        "--papers", action="store_true", help="start from the config of the papers' figures and studies"
    )
    arguments = parser.parse_args()
    try:
        init(arguments.folder, arguments.papers)
    except OSError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
