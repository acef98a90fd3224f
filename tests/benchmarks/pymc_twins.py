"""Plain ``pm.sample`` on every kind of model, against the rows that bayesbench reports.

    python -m tests.benchmarks.pymc_twins [TEXT ...]

Prints the largest disagreement of each, in Monte Carlo errors, and exits 1 if any is too large.
"""

import sys

from tests.twins import CASES, MOST_ERRORS, by_pm_sample, disagreement


def main():
    worst = 0
    print("| Model | Largest disagreement | Divergences in 4,000 |\n|---|---|---|")
    for name in [x for x in CASES if any(text in x for text in sys.argv[1:] or [""])]:
        fit = CASES[name]()
        trace = by_pm_sample(fit)
        errors = disagreement(fit.posterior, trace.posterior)
        variable, divergences = (
            max(errors, key=errors.get),
            int(trace.sample_stats["diverging"].sum()),
        )
        print(f"| {name} | {errors[variable]:.1f}, in {variable} | {divergences} |", flush=True)
        worst = max(worst, errors[variable])
    return int(worst > MOST_ERRORS)


if __name__ == "__main__":
    sys.exit(main())
