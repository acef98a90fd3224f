"""Draw the pictures of the README and the manual: python docs/figures.py

Those of coverage and speed are read from their pages' first tables, which hold the figures.
"""

import re
from pathlib import Path

from matplotlib import pyplot

import bayesbench as bb
from bayesbench.output.plots import style

HERE = Path(__file__).parent


def first_table(page):
    """Its header, then its rows."""
    lines = re.search(r"(^\|.*\n)+", (HERE / page).read_text("utf-8"), re.MULTILINE)[0].splitlines()
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in [lines[0], *lines[2:]]]


def axes(rows):
    ax = pyplot.figure(figsize=(6.5, 1.2 + 0.32 * len(rows)), layout="constrained").add_subplot()
    style.label_rows(ax, range(len(rows)), [row[0].replace("`", "") for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    return style.finish(ax)


def coverage():
    _, *rows = first_table("coverage.md")
    ax = axes(rows)
    for column, approach in enumerate(style.APPROACH, 1):
        ends = [[int(x) for x in re.findall(r"\d+", row[column])] for row in rows]
        ranges = {"lower": [x[0] for x in ends], "upper": [x[-1] for x in ends]}
        ranges["estimate"] = [sum(x) / len(x) for x in ends]
        style.intervals(
            ax, ranges, [k + style.OFFSET[approach] for k in range(len(rows))], approach
        )
    ax.axvline(95, color=style.INK, linewidth=0.7)
    style.titled(ax, "How often a 95% interval holds the truth", "% of studies, on six benchmarks")
    style.legend(ax)
    return ax


def speed():
    _, *rows = first_table("speed.md")
    ax, ratios = axes(rows), [float(row[-1]) for row in rows]
    ax.bar_label(ax.barh(range(len(rows)), ratios, 0.6, color=style.SKY), fmt="%g", padding=3)
    ax.axvline(1, color=style.INK, linewidth=0.7)
    ax.set_xlim(0.5, 2 * max(ratios))
    style.logarithmic(ax, "x")
    style.titled(ax, "Times as fast as the peer", "the peer's time over ours")
    return ax


study = bb.example_study()
keys = {"scenario": ["n", "errors"], "replicate": "seed", "failures": "by_method"}
raw = bb.performance(bb.example_path(), estimate="estimate", se="se", truth=1, **keys)
pictures = {
    "forest": study.compare("huber", "ols", seed=1).plot(),
    "lollipop": raw.plot("lollipop", measure="coverage", by=[]),
    "ranks": study.rank(seed=1).plot("critical_difference"),
    "coverage": coverage(),
    "speed": speed(),
}
for name, ax in pictures.items():
    ax.figure.savefig(HERE / f"{name}.png", dpi=110, metadata={"Software": None})
