"""Finding recordings on disk."""

import os
import re
from pathlib import Path

ID_PREFIX = "id="


def find_recordings(folder: Path) -> dict[str, list[Path]]:
    """Map each id to the parts of its recording, for a folder of `id=<id>/*.parquet`.

    Ids are sorted. A missing folder holds none, and a folder without parts is an empty one.
    """
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        names = sorted(e.name for e in entries if e.name.startswith(ID_PREFIX) and e.is_dir())
    return {name.removeprefix(ID_PREFIX): find_parts(folder / name) for name in names}


def find_parts(folder: Path) -> list[Path]:
    """One recording's files, `part-2` before `part-10`, without hidden and bookkeeping files."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if _is_part(entry.name)]
    return [folder / name for name in sorted(names, key=_natural_order)]


def _is_part(name: str) -> bool:
    return name.lower().endswith(".parquet") and not name.startswith((".", "_"))


def _natural_order(name: str) -> list[str | int]:
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", name)]
