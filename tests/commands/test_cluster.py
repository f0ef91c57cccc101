import json
import socket
import subprocess
import sys

import pandas as pd
import pytest
from distributed import Client
from support import QUICK, cmi, read, refusal, start_cmi, wait_until


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, started as the docs say."""
    quiet = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    dask, local = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    processes = [subprocess.Popen([*dask, "scheduler", *local, "--port", "0"], **quiet)]
    try:
        worker = [*dask, "worker", *local, "--nthreads", "1", "--no-nanny"]
        processes += [subprocess.Popen(worker, **quiet) for _ in range(2)]
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_gives_the_local_results_though_a_worker_dies(cluster, finished, sample, tmp_path):
    client, workers = cluster
    address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
    options = {"cwd": tmp_path, "env": {"CMI_CACHE": tmp_path / "cache"}}
    words = ("run", "--data", sample, "--out", "run", *QUICK, "--set", f"scheduler={address}")
    process = start_cmi(*words, **options)
    wait_until(lambda: any(tmp_path.glob("run/stages/.draft-06*")))
    wait_until(lambda: all(client.processing().values()))
    workers[0].kill()
    _, message = process.communicate(timeout=300)
    assert process.returncode == 0, message
    for name in ("submission.csv", "predictions.csv", "oof.csv"):
        pd.testing.assert_frame_equal(read(tmp_path / "run" / name), read(finished / name))

    options["env"] = {"CMI_CACHE": tmp_path / "another cache"}
    series = ("series", sample / "series_train.parquet", "--out")
    cmi(*series, "cluster.parquet", "--scheduler", address, **options)
    cmi(*series, "local.parquet", cwd=tmp_path)
    pd.testing.assert_frame_equal(*(pd.read_parquet(path) for path in tmp_path.glob("*.parquet")))


def test_unreachable_scheduler(sample, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        message = refusal("run", "--data", sample, "--set", f"scheduler={address}", cwd=tmp_path)
    assert f"No Dask scheduler answers at {address}" in message
