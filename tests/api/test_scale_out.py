"""Models on pools of processes and on a Dask cluster."""

import multiprocessing
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from support.api import chain
from support.workers import marked_call

import pynn

INPUTS = list(np.arange(-24, 24, dtype=np.float32).reshape(12, 1, 4))
EXPECTED = [(-np.maximum(2 * x + 1, 0)).tolist() for x in INPUTS]


@pytest.fixture
def models(tmp_path):
    """A built model that has already run, and a loaded one whose file is gone."""
    chain().save(tmp_path / "chain.armnn")
    built, loaded = chain().compile(threads=2), pynn.load(tmp_path / "chain.armnn")
    (tmp_path / "chain.armnn").unlink()
    built(INPUTS[0])
    return built, loaded


def check(results):
    workers, marks, outputs = zip(*results, strict=True)
    assert list(outputs) == EXPECTED
    assert len(set(marks)) == len(set(workers))


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_compiles_a_model_once_per_worker(method, models):
    with multiprocessing.get_context(method).Pool(2) as pool:
        for model in models:
            check(pool.map(partial(marked_call, model=model), INPUTS, chunksize=1))


def test_dask_compiles_a_model_once_per_worker(models):
    place = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        Client(cluster) as client,
    ):
        for model in models:
            check(client.gather([client.submit(marked_call, x, model, pure=False) for x in INPUTS]))
            shared = client.scatter(model, broadcast=True, hash=False)
            check(client.gather(client.map(marked_call, INPUTS, model=shared)))
        processes = psutil.Process(), *psutil.Process().children(recursive=True)
        sockets = [socket for process in processes for socket in process.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
