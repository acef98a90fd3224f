"""Time every feature through Python and the command line, beside its peers.

    python -m tests.benchmarks.speed --peers PYTHON [peers] [features]
        [commands] [growth] [every_growth] [scale]

PYTHON is the interpreter of a separate environment that has the peers:

    pip install bambi nutpie baycomp autorank statsmodels rliable "pandas<3"

Run nothing else meanwhile. The first part needs ../shared/data.
 The last part writes about 2 GB of temporary Parquet files.
"""

import argparse
import json
import sys
import tempfile
import timeit
import tracemalloc
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import bayesbench as bb
from bayesbench.models.posterior import draw_posterior
from tests.benchmarks.features import KEYS, jobs, simulated
from tests.benchmarks.timing import best_time, command, duration, in_child, table
from tests.support import BAKEOFF, published

SCRIPTS = Path(__file__).with_name("scripts")
SIZES = {"small": (4, 12, 30), "large": (20, 200, 100)}
BY_NUTS = "compare, NUTS", "compare, Student likelihood"
LOSS = {"score": "loss", "better": "lower", **KEYS}


def options(design):
    return [word for name, value in design.items() for word in (f"--{name}", value)]


def peers(python, folder):
    """The bake-off pair, as a whole script and as a refit; then what is measured in Bambi fits."""
    data = published("tsc_bakeoff_112.csv.gz")
    scripts = {"bayesbench": sys.executable, "nutpie": python, "bambi": python}
    calls = {name: [exe, SCRIPTS / f"with_{name}.py", data] for name, exe in scripts.items()}
    calls["command line"] = [
        sys.executable,
        "-m",
        "bayesbench",
        "compare",
        data,
        "HC2",
        "MR-Hydra",
        *options(BAKEOFF),
        "--seed",
    ]
    caches = {
        name: {
            "NUMBA_CACHE_DIR": f"{folder}/numba{i}",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor{i}",
        }
        for i, name in enumerate(calls)
    }
    first = {name: command(*call, 0, **caches[name])[0] for name, call in calls.items()}
    rounds = [
        {name: command(*call, 0, **caches[name])[0] for name, call in calls.items()}
        for _ in range(5)
    ]
    second = {name: median(times[name] for times in rounds) for name in calls}
    refits = {
        name: json.loads(
            command(*calls[name], 3 if name == "bambi" else 31, **caches[name])[2].splitlines()[-1]
        )
        for name in scripts
    }
    refit = {name: median(found["refits"]) for name, found in refits.items()}
    with_priors = refits["bayesbench"]["with priors"]

    def cells(seconds):
        return [
            duration(seconds[name])
            + f" ({seconds[name] / seconds['bayesbench']:.1f}x)" * (name in {"nutpie", "bambi"})
            if name in seconds
            else ""
            for name in calls
        ]

    rows = [
        ["First run ever", *cells(first)],
        ["Whole script", *cells(second)],
        ["Refit", *cells(refit)],
        ["Refit under priors", *cells(refit | {"bayesbench": median(with_priors["refits"])})],
    ]
    ess = [f"{x['ess']:,.0f}" for x in refits.values()]
    ess[0] += f"; {with_priors['ess']:,.0f} under priors"
    table(["", *calls], [*rows, ["Least effective draws", *ess, ""]])

    study, example = bb.Study(data, **BAKEOFF), bb.example_study()
    fit, small = study.compare("HC2", "MR-Hydra", seed=1), example.compare("huber", "ols", seed=1)

    def rank_all():
        ranking = study.rank(seed=1)
        return ranking.summary(), ranking.contrasts()

    def reported(methods):
        many = bb.Study(simulated(methods, 400, 30, extras=False), **LOSS)
        return lambda: many.report(folder / "report.html", seed=1)

    work = {
        "Rank 40 classifiers, with summary and contrasts": rank_all,
        "Their scenario-level posterior": lambda: study.rank(seed=1).scenarios(),
        "Default sweep, bake-off pair": fit.sensitivity,
        "Default sweep, example study": small.sensitivity,
        "Report on 400 scenarios, 2 methods": reported(2),
        "Report on 400 scenarios, 4 methods": reported(4),
    }
    timed = {name: in_child(job) for name, job in work.items()}
    rows = [
        [name, duration(t), f"{t / refit['bambi']:.2f} fits", f"{peak:.0f}"]
        for name, (t, peak) in timed.items()
    ]
    report = f"import bayesbench as bb; bb.example_study().report('{folder}/report.html')"
    seconds, peak, _ = min(command(sys.executable, "-c", report) for _ in range(3))
    rows.append(
        [
            "A script that reports the example study",
            duration(seconds),
            f"{seconds / second['bambi']:.2f} scripts",
            f"{peak:.0f}",
        ]
    )
    table(["Job", "Time", "In Bambi's", "Peak MB"], rows)
    for key, part in simulated(4, 100, 30, extras=False).groupby(["method", "scenario"]):
        part.to_csv(folder / "{}_{}.csv".format(*key), index=False)
    ours = best_time(lambda: bb.Study(folder / "*.csv", **LOSS))
    theirs = best_time(lambda: pd.concat(map(pd.read_csv, folder.glob("*.csv"))))
    controls = small.explore().widget.children[0].children[0].children
    redraws = [
        timeit.timeit(lambda x=x, k=k: setattr(x, "index", k), number=1)
        for x in controls
        if type(x).__name__ == "SelectionSlider"
        for k in (2, 6)
    ]
    rows = [
        ["A glob of 400 small CSV files", f"{duration(ours)}: {ours / theirs:.2f} of pandas' time"],
        ["A redraw of the example's widget", f"median {duration(median(redraws))}"],
    ]
    table(["Job", "Time"], rows)


def features(python, folder):
    columns = []
    for size in SIZES.values():
        work = jobs(simulated(*size), folder)
        theirs = json.loads(command(python, SCRIPTS / "with_peers.py", folder / "scores.npy")[2])
        columns.append({})
        for name, job in work.items():
            seconds, _ = in_child(job)
            package, peer_seconds = theirs.get(name, ("", 0))
            ratio = f"{peer_seconds / seconds:.1f}x {package}" if package else ""
            columns[-1][name] = [duration(seconds), ratio]
    table(
        ["Feature", "Small", "Speed-up", "Large", "Speed-up"],
        ([name, *columns[0][name], *columns[1][name]] for name in work),
    )


def commands(_, folder):
    rows = {}
    for size in SIZES.values():
        simulated(*size).to_csv(data := folder / "scores.csv", index=False)
        study = [data, *options(LOSS)]
        calls = [
            ["--help"],
            ["compare", data, "m0", "m1", *study[1:]],
            ["rank", *study],
            ["report", *study, "--output", folder / "report.html"],
            [
                "performance",
                data,
                *options({"estimate": "estimate", "se": "se", "truth": "0", **KEYS}),
            ],
            ["calibrate", data, "--statistic", "loss"],
        ]
        for call in calls:
            seconds, peak, _ = min(
                command(sys.executable, "-m", "bayesbench", *call) for _ in range(2)
            )
            rows.setdefault(call[0], []).extend([duration(seconds), f"{peak:.0f}"])
    table(
        ["Command", "Small", "MB", "Large", "MB"], ([name, *cells] for name, cells in rows.items())
    )


def cost(job):
    """Seconds, and the megabytes that the job allocates."""
    seconds = best_time(job, repeat=2)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 2**20])


def every_growth(_, folder):
    """The features that grow most with ten times the scenarios, and the replicates."""
    costs = []
    for k, size in enumerate([(3, 40, 30), (3, 400, 30), (3, 40, 300)]):
        (folder / str(k)).mkdir()
        work = jobs(simulated(*size), folder / str(k))
        costs.append({name: cost(job) for name, job in work.items() if name not in BY_NUTS})
    ratios = {
        name: np.hstack([x[name] / base for x in costs[1:]]) for name, base in costs[0].items()
    }
    worst = sorted(ratios, key=lambda name: -ratios[name].max())[:8]
    header = ["Feature", "Scenarios: time", "Memory", "Replicates: time", "Memory"]
    table(header, ([name, *(f"{x:.1f}" for x in ratios[name])] for name in worst))


def growth(_, __):
    """Time and allocated memory, from a frame to a printed comparison and ranking."""

    def analysis(frame, **design):
        def job():
            study = bb.Study(frame, **LOSS, **design)
            return str(study.compare("m0", "m1", seed=1)), study.rank(seed=1).summary()

        return cost(job)

    def ragged(scenarios):
        """Every run has its own id, and one scenario has most of the replicates."""
        frame = simulated(4, scenarios, 1000, extras=False).query("replicate < 20 or scenario == 0")
        return frame.assign(replicate=np.arange(len(frame)))

    steps = {
        "Replicates, 1,000 to 10,000": [
            analysis(simulated(4, 50, n, extras=False)) for n in (1000, 10_000)
        ],
        "Scenarios, 100 to 1,000": [
            analysis(simulated(4, n, 50, extras=False)) for n in (100, 1000)
        ],
        "Ragged and unpaired, 100 to 1,000 scenarios": [
            analysis(ragged(n), paired=False) for n in (100, 1000)
        ],
    }
    rows = [
        [name, *(f"{x:.3g}" for x in (*large, *(large / small)))]
        for name, (small, large) in steps.items()
    ]
    table(["Ten times the", "Seconds", "MB", "Time ratio", "Memory ratio"], rows)

    rows = []
    for replicates in (10, 100, 10_000):
        fit = (
            bb.Study(simulated(2, 100, replicates, extras=False), **LOSS)
            .compare("m0", "m1", seed=1)
            ._record
        )
        inputs = fit.model_data, fit.options.model, fit.options.sampling
        rows.append(
            [f"{replicates:,}", duration(best_time(lambda inputs=inputs: draw_posterior(*inputs)))]
        )
    table(["Replicates", "Sampling, 100 scenarios"], rows)


def scale(_, folder):
    frame = simulated(10, 100, 10_000, extras=False)
    rows = []
    for name, data in (("in order", frame), ("shuffled", frame.sample(frac=1, random_state=0))):
        ours = best_time(
            lambda data=data: bb.Study(data, **LOSS).compare("m0", "m1", seed=1).summary()
        )
        pivot = best_time(
            lambda data=data: data.pivot(index=list(KEYS), columns="method", values="loss")
        )
        rows.append(
            [
                f"Ten million rows, {name}: frame to comparison",
                duration(ours),
                f"{ours / pivot:.2f} of pandas' pivot",
            ]
        )
    statistics = frame["loss"].to_numpy()
    ours = best_time(lambda: str(bb.calibrate(statistics)))
    sort = best_time(lambda: np.sort(statistics))
    rows.append(
        [
            "Calibrate and print, ten million statistics",
            duration(ours),
            f"{ours / sort:.2f} of sorting them",
        ]
    )
    for part in range(10):
        batch = simulated(10, 100, 10_000, seed=part, extras=False)
        batch.assign(replicate=batch["replicate"] + 10_000 * part).to_parquet(
            folder / f"part{part}.parquet"
        )
    for name, files, cap in (
        ("Ten million rows from Parquet, compared", "part0", 0),
        ("A hundred million, compared and ranked under a 2 GB cap", "part*", 2),
    ):
        seconds, peak, _ = command(
            sys.executable, SCRIPTS / "large_table.py", folder / f"{files}.parquet", cap
        )
        rows.append([name, duration(seconds), f"peak {peak:,.0f} MB"])
    table(["Job", "Time", ""], rows)


def main():
    parts = {
        part.__name__: part for part in (peers, features, commands, growth, every_growth, scale)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", default=sys.executable, dest="python")
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.python, Path(folder))


if __name__ == "__main__":
    main()
