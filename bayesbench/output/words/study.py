"""A study in words: its design, balance and failures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Ints
from bayesbench.base.checks import counted, listing
from bayesbench.data.matching import count_failures
from bayesbench.data.runs import Tally
from bayesbench.data.table import Scores
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words import design as phrases


def page(table: Scores) -> Iterator[Block]:
    """Describe the study without analysing it."""
    design, methods = table.design, table.methods
    replicates = table.replicate_counts()
    tally = count_failures(table, methods)
    yield Heading(f"Study of {phrases.score(design)}")
    yield _facts(table, replicates, tally)
    failed, attempted = tally.failed.sum(axis=0), tally.attempted.sum(axis=0)
    if failed.any():
        counts = pd.DataFrame(
            {
                "failed": failed,
                "runs": attempted,
                "scenarios affected": (tally.failed > 0).sum(axis=0),
            },
            index=pd.Index(methods, name="method"),
        )
        worst_first = counts[failed > 0].sort_values("failed", ascending=False, kind="stable")
        yield Table.of(worst_first.map("{:,}".format), most=10)
        if len(methods) > 2 and design.paired and (replicates != replicates[:, :1]).any():
            yield Paragraph("An absent row counts as a failure only beside a method that has it.")


def facts(table: Scores) -> Terms:
    """The methods, the design, its balance and its failures."""
    return _facts(table, table.replicate_counts(), count_failures(table, table.methods))


def _facts(table: Scores, replicates: Ints, tally: Tally) -> Terms:
    design, methods = table.design, table.methods
    items = [
        ("methods", f"{len(methods):,}: {listing(methods, 12)}"),
        ("design", phrases.layout(design, table.scenarios, replicates[replicates > 0])),
    ]
    if design.scenario:
        levels = table.scenarios.factors.nunique()
        items.append(
            ("scenario", " x ".join(f"{k} ({counted(n, 'level')})" for k, n in levels.items()))
        )
    if design.replicate:
        seeds = {None: "not declared", True: "yes", False: "no"}[design.shared_seeds]
        across = f"; seeds shared across scenarios: {seeds}" if len(table.scenarios) > 1 else ""
        items.append(("replicate", " and ".join(design.replicate) + across))
    if np.ptp(replicates) == 0:
        balance = "every method has the same number of replicates in every scenario"
    else:
        absent = int((replicates == 0).sum())
        balance = f"unequal: {phrases.span(replicates)} replicates per method and scenario"
        if absent:
            balance += f"; {absent:,} of {replicates.size:,} such cells are empty"
    failed, attempted = tally.failed.sum(axis=0), tally.attempted.sum(axis=0)
    failures = (
        f"{failed.sum():,} of {attempted.sum():,} runs. {design.failures.describe(design.paired)}"
    )
    items += [("balance", balance), ("failures", failures if failed.any() else "none")]
    if design.notes:
        items.append(("notes", design.notes))
    return Terms(items)
