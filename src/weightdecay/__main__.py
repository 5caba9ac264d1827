"""The command `weightdecay init`, which starts a project in a folder of its own."""

import argparse
import json
import sys
from pathlib import Path

from . import WORKFLOW
from .jobs.schema import config_schema

_SHIPPED = Path(WORKFLOW).parents[1]
_SCHEMA = Path("config.schema.json")
_BARE_SNAKEFILE = b"""import weightdecay


include: weightdecay.WORKFLOW


# Bare `snakemake` makes these. Add the outputs of your own rules.
rule all:
    input:
        rules.experiments.input,
"""


def _files_in(folder: str, place: str) -> dict[Path, bytes]:
    """Return the files of a folder that the package ships, by the paths that they get under `place`."""
    paths = [path for path in sorted((_SHIPPED / folder).rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    return {place / path.relative_to(_SHIPPED / folder): path.read_bytes() for path in paths}


def _project_files(papers: bool, has_config: bool) -> dict[Path, bytes]:
    files = _files_in("profiles", "profiles") | _files_in("workflow/template", "")
    if papers or has_config:  # the example's figure is meant for the example's experiment
        files = {path: content for path, content in files.items() if path.parts[0] != "scripts"}
        files[Path("Snakefile")] = _BARE_SNAKEFILE
    if papers:
        pointer = f"# yaml-language-server: $schema={_SCHEMA}\n".encode()
        files[Path("config.yaml")] = pointer + (_SHIPPED / "config.yaml").read_bytes()
        files |= _files_in("workflow/config", "workflow/config")
    return files | {_SCHEMA: json.dumps(config_schema(), indent=1).encode()}


def init(folder: Path, papers: bool = False) -> None:
    """Write the files of a project. Of those that exist, only the schema is replaced, as it follows the package."""
    for name, content in _project_files(papers, has_config=(folder / "config.yaml").exists()).items():
        if (folder / name).exists() and name != _SCHEMA:
            print(f"kept  {folder / name}")
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            print(f"wrote {folder / name}")
    print(f"Now run `snakemake` in {folder.resolve()}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="weightdecay")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "init", help="write a config.yaml with its schema, a Snakefile and the profiles"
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
