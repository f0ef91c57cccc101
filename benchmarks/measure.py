"""Timing a command, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

CMI = (sys.executable, "-m", "cmi_utils")


@dataclass
class Cost:
    seconds: float
    gigabytes: float  # the peak of the command and its children together


def measure(*command, cwd, cache=None, env=None):
    """Run a command to its end. With no `cache`, it starts from an empty one."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as log:
        variables = os.environ | {"CMI_CACHE": str(cache or empty)} | (env or {})
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)), cwd=cwd, env=variables, stdout=log, stderr=subprocess.STDOUT
        )
        checked = began
        while process.poll() is None:
            if time.perf_counter() - checked > 0.2:
                checked, peak = time.perf_counter(), max(peak, _memory(process))
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Cost(seconds, peak / 1e9)


def _memory(process):
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
