"""Compare ranks, tests and aggregates with autorank's and rliable's, and time them in one run.

    python -m tests.benchmarks.leaderboard_peers

It needs ``pip install autorank rliable "pandas<3" "arch<8"`` and
``../shared/data``, and fails if any figure differs.
"""

import io
import time
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
from autorank import autorank
from rliable import library, metrics

import bayesbench as bb
from tests.support import published

AGGREGATES = {
    "median": metrics.aggregate_median,
    "iqm": metrics.aggregate_iqm,
    "mean": metrics.aggregate_mean,
    "optimality_gap": metrics.aggregate_optimality_gap,
}


def raced(name, ours, theirs):
    """Each side's best of two runs, and their results."""
    times, results = [], []
    for call in (ours, theirs) * 2:
        start = time.perf_counter()
        with redirect_stdout(io.StringIO()):
            results.append(call())
        times.append(time.perf_counter() - start)
    own, peer = min(times[::2]), min(times[1::2])
    print(f"| {name} | {own:.3f} | {peer:.3f} | {peer / own:.1f} |", flush=True)
    return results[:2]


def against_autorank(size):
    scores = pd.read_csv(published("tsc_bakeoff_112.csv.gz"))
    means = scores.pivot_table("accuracy", "dataset", "classifier").round(12).iloc[:, :size]

    def ours():
        ranking = bb.Study.from_wide(means, better="higher", scenario="dataset").rank(seed=1)
        return ranking.average_ranks(), ranking.rank_tests()

    (ranks, tests), peer = raced(
        f"Average ranks and tests, {size} methods, autorank",
        ours,
        lambda: autorank(means, force_mode="nonparametric"),
    )
    classical = ranks.xs("classical", level="approach")["estimate"]
    np.testing.assert_allclose(classical[peer.rankdf.index], peer.rankdf["meanrank"])
    np.testing.assert_allclose(tests.attrs["friedman"]["p_value"], peer.pvalue, rtol=1e-6)


def against_rliable():
    scores = pd.read_csv(published("atari100k.csv")).query("algorithm in ['IRIS', 'SPR', 'CURL']")
    arrays = {
        name: x.pivot(index="run", columns="game", values="hns").dropna().to_numpy()
        for name, x in scores.groupby("algorithm")
    }

    def ranked():
        turned = {name: x.T for name, x in arrays.items()}
        return bb.Study.from_wide(turned, better="higher", paired=False).rank(seed=1)

    def all_four(x):
        return np.array([aggregate(x) for aggregate in AGGREGATES.values()])

    table, (estimates, _) = raced(
        "Four aggregates, 2,000 resamples, rliable",
        lambda: ranked().aggregates(list(AGGREGATES)),
        lambda: library.get_interval_estimates(arrays, all_four, reps=2000),
    )
    for name, values in estimates.items():
        np.testing.assert_allclose(table.loc[name, "estimate"], values)
    pair = {"pair": (arrays["IRIS"], arrays["SPR"])}
    table, (estimates, _) = raced(
        "Probability of improvement, 200 resamples, rliable",
        lambda: ranked().improvement(),
        lambda: library.get_interval_estimates(pair, metrics.probability_of_improvement, reps=200),
    )
    np.testing.assert_allclose(table.loc[("IRIS", "SPR"), "estimate"], estimates["pair"])


if __name__ == "__main__":
    print("| Task | bayesbench (s) | Peer (s) | Ratio |\n|---|---|---|---|")
    for size in (4, 8, 40):
        against_autorank(size)
    against_rliable()
