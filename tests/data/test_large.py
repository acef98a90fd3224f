"""Tables in chunks, on disk or on a cluster, give the answers of the table in memory."""

import gc
import os
import tempfile
import threading

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from bayesbench.base import limits
from bayesbench.data.large import LargeTable
from tests.support import long_table

# Dask leaves sockets for the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def ragged_table():
    rng = np.random.default_rng(1)
    counts, seeds = [24, 10, 30, 2, 16, 20], rng.normal(size=(4, 30))
    scores = {
        m: [1e7 + k / 5 + seeds[k, :n] + rng.normal(size=n).round(1) for n in counts]
        for k, m in enumerate("ABCD")
    }
    table = long_table(**scores).drop(index=[5, 40])
    table.loc[[7, 150], "score"] = np.inf
    table = table.assign(
        size=table["scenario"] * 10, kind=table["scenario"].mod(2).map({0: "x", 1: "y"})
    )
    table = table.assign(
        batch=table["replicate"] // 2, fold=table["replicate"] % 2, hit=table["score"] > 1e7
    )
    table["direction"] = table["kind"].map({"x": "higher", "y": "lower"})
    return table.assign(cost=rng.exponential(size=len(table))).sample(frac=1, random_state=1)


TABLE = ragged_table()
DESIGN = {
    "score": "score",
    "better": "higher",
    "scenario": ["kind", "scenario"],
    "replicate": "replicate",
    "failures": "drop",
}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VALUES_AT_ONCE", 0)
    monkeypatch.setattr(limits, "BATCH_ROWS", 40)

    def write(table=TABLE):
        table[:150].to_parquet(tmp_path / "1.parquet")
        table[150:].to_parquet(tmp_path / "2.parquet")
        return tmp_path / "*.parquet"

    return write


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-5, atol=1e-7)


def assert_same_answers(large, small, **options):
    assert isinstance(large._table, LargeTable)
    assert str(large) == str(small)
    fits = [study.compare("A", "B", draws=100, seed=1, **options) for study in (large, small)]
    rankings = [study.rank(seed=1, **options) for study in (large, small)]
    assert_same(*(fit.summary() for fit in fits))
    assert_same(*(ranking.contrasts() for ranking in rankings))
    return fits, rankings


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"failures": "worst", "weights": "size"},
        {"failures": bb.Fallback("D"), "shared_seeds": False},
        {"paired": False},
        {"replicate": "batch", "within": "fold"},
        {"score": "hit"},
        {"score": "cost"},
        {"cluster": "batch"},
        {"replicate": "batch", "within": "fold", "reduce": "best"},
        {"replicate": "batch", "within": "fold", "score": "hit", "reduce": "pass@1"},
        {"absent": "not_run"},
        {"normalize": "rank", "better": "direction"},
        {"normalize": "minmax"},
    ],
    ids=str,
)
def test_parquet_in_chunks(changes, files):
    scale = "ratio" if changes.get("score") == "cost" else "difference"
    assert_same_answers(
        *(bb.Study(data, **(DESIGN | changes)) for data in (files(), TABLE)), scale=scale
    )


def test_questions_that_need_every_row_gather_them(files, tmp_path):
    studies = [bb.Study(data, **DESIGN) for data in (files(), TABLE)]
    fits = [study.compare("A", "B", factors="size", draws=100, seed=1) for study in studies]
    rankings = [study.rank(cost="cost", seed=1) for study in studies]
    for question in ("bootstrap", "diagnostics", "coefficients", "tipping_points"):
        assert_same(*(getattr(fit, question)() for fit in fits))
    for ask in (lambda x: x.wins("run"), lambda x: x.costs(), lambda x: x.trade_off(1).summary()):
        assert_same(*map(ask, rankings))
    fits[0].save(tmp_path / "fit.nc")
    assert_same(bb.load(tmp_path / "fit.nc").summary(), fits[1].summary())


def test_errors_name_the_same_causes(files):
    with pytest.raises(ValueError, match=r"same key.*within="):
        bb.Study(files(pd.concat([TABLE, TABLE[:1]])), **DESIGN)
    with pytest.raises(ValueError, match="'method' is empty"):
        bb.Study(files(TABLE.assign(method=TABLE["method"].where(TABLE.index != 3))), **DESIGN)
    with pytest.raises(ValueError, match="A failed 3 of 102"):
        bb.Study(files(), **(DESIGN | {"failures": None})).compare("A", "B")


def test_scratch_files_are_removed(files, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fit = bb.Study(files(), **DESIGN).compare("A", "B")
    assert list(tmp_path.glob("bayesbench-*"))
    del fit
    gc.collect()
    assert not list(tmp_path.glob("bayesbench-*"))


@pytest.fixture
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as connected:
        yield connected


@pytest.mark.long
def test_a_cluster_gives_the_same_answer_even_if_a_worker_is_lost(client):
    large = bb.Study(dd.from_pandas(TABLE, npartitions=3), **DESIGN)
    small = bb.Study(TABLE, **DESIGN)
    holding = {worker: keys for worker, keys in client.has_what().items() if keys}
    victim = max(holding, key=lambda worker: len(holding[worker]))
    pid = client.run(os.getpid, workers=[victim])[victim]
    killer = threading.Timer(0.3, os.kill, [pid, 9])
    killer.start()
    fits, rankings = assert_same_answers(large, small)
    killer.join()
    assert victim not in client.has_what()

    executor = client.get_executor()
    assert_same(
        fits[0].sensitivity(leave_out=True, executor=executor).summary(),
        fits[1].sensitivity(leave_out=True).summary(),
    )
    assert_same(small.rank(seed=1, executor=executor).scenarios(), rankings[1].scenarios())


def test_anytime_limits_sweeps_and_refits_in_chunks(files):
    large, small = bb.Study(files(), **DESIGN), bb.Study(TABLE, **DESIGN)
    fits, _ = assert_same_answers(large, small, anytime=True)
    assert_same(*(x.refit(leave_out=("x", 4), margin=0.1).summary() for x in fits))
    assert_same(*(x.sensitivity(leave_out=True, shared_seeds=True).summary() for x in fits))
    assert_same(*(x.plan(budget=100, extend=True).allocation() for x in fits))


def test_several_method_columns_are_refused_and_not_read_whole(files):
    with pytest.raises(ValueError, match="single method column"):
        bb.Study(files(), **DESIGN, method=["method", "fold"])
