"""Time `cmi series` with an empty cache, beside a bare read and any other command.

    python benchmarks/actigraphy_speed.py SERIES_DIR [--baseline COMMAND] [--sizes 100 10000]

With --sizes, it times cohorts of links to the first recordings instead.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cmi_utils.actigraphy.recordings import find_recordings
from cmi_utils.actigraphy.schema import ALL_INPUTS

BARE_READ = """
import pathlib, sys
from concurrent.futures import ThreadPoolExecutor
import joblib, pyarrow.parquet as pq

def read(path):
    return pq.ParquetFile(path).read(sys.argv[2:] or None, use_threads=False).num_rows

with ThreadPoolExecutor(joblib.cpu_count()) as pool:
    sum(pool.map(read, pathlib.Path(sys.argv[1]).glob("id=*/*.parquet")))
"""


def run(command: list) -> tuple[float, float]:
    """Seconds and peak megabytes of one process, which starts with an empty cache."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, env=os.environ | {"CMI_CACHE": cache}, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode()[-2000:])
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def series(folder: Path, scratch: Path, features: str) -> list:
    options = ["--out", scratch / "measures.parquet", "--features", features]
    return [sys.executable, "-m", "cmi_utils", "series", folder, *options]


def compare(folder: Path, scratch: Path, baseline: str | None, repeats: int) -> None:
    commands = {
        "read every column": [sys.executable, "-c", BARE_READ, folder],
        "read the columns used": [sys.executable, "-c", BARE_READ, folder, *ALL_INPUTS],
        "winner": series(folder, scratch, "winner"),
        "all": series(folder, scratch, "all"),
    }
    run(commands["read every column"])  # fills the system's file cache
    run(commands["all"])  # compiles, if need be
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    results = {name: [found[name] for found in rounds] for name in commands}
    if baseline:
        results["baseline"] = [run(shlex.split(baseline))]
    seconds = {name: statistics.median(s for s, _ in runs) for name, runs in results.items()}
    for name, runs in results.items():
        each = ", ".join(f"{s:.2f}" for s, _ in runs)
        print(f"{name:22} {seconds[name]:6.2f} s ({each}), {max(mb for _, mb in runs):.0f} MB")
    for read in ("read every column", "read the columns used"):
        print(f"all / {read}: {seconds['all'] / seconds[read]:.2f}")
    if baseline:
        for features in ("winner", "all"):
            print(f"baseline / {features}: {seconds['baseline'] / seconds[features]:.1f}")


def scale(folder: Path, scratch: Path, sizes: list[int]) -> None:
    sources = [parts[0].parent.resolve() for parts in find_recordings(folder).values()]
    sources = sources[: min(sizes)]
    for size in sorted(sizes):
        links = scratch / str(size)
        links.mkdir()
        for number in range(size):
            (links / f"id={number:08}").symlink_to(sources[number % len(sources)])
        seconds, megabytes = run([*series(links, scratch, "all"), "--daily", scratch / "d.parquet"])
        print(f"{size:6} recordings: {1000 * seconds / size:.1f} ms each, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, metavar="SERIES_DIR")
    parser.add_argument("--baseline", metavar="COMMAND", help="run once, for comparison")
    parser.add_argument("--sizes", type=int, nargs="+", metavar="N")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.sizes:
            scale(options.folder, Path(scratch), options.sizes)
        else:
            compare(options.folder, Path(scratch), options.baseline, options.repeats)


if __name__ == "__main__":
    main()
