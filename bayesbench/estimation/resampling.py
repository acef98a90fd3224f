"""Bootstrap resamples of whole rows, as counts, so that resampled sums are matrix products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayesbench.base import checks, limits
from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.base.progress import progress
from bayesbench.data.runs import Runs
from bayesbench.estimation.dependence import dependence_of, groups_of

_BATCH_NUMBERS = 4_000_000
# Counting in blocks that fit the processor's cache is several times faster.
_CACHED_NUMBERS = 2**14
_MOST_DRAWS = 2 * 10**10


def batches(resamples: int, rows: int, width: int) -> Iterator[int]:
    """Split the resamples so that a batch holds about ``width`` numbers per resample."""
    checks.whole("resamples", resamples, 100, limits.DRAWS)
    if resamples * rows > _MOST_DRAWS:
        raise ValueError(
            f"{resamples:,} resamples of {rows:,} rows is past the limit of {_MOST_DRAWS:.0e} "
            "draws. Ask for fewer; with this many replicates the t interval is already accurate."
        )
    size = max(1, _BATCH_NUMBERS // width)
    starts = range(0, resamples, size)
    for start in progress("resampling", starts) if len(starts) > 1 else starts:
        yield min(size, resamples - start)


def multiplicities(size: int, items: int, rng: Generator) -> Floats:
    """How many times each item is picked in each of ``size`` resamples."""
    counts, step = np.zeros((size, items)), max(1, _CACHED_NUMBERS // items)
    offsets = np.arange(0, min(step, size) * items, items).repeat(items)
    kind = np.uint16 if items < 2**10 else np.int64  # short integers need fewer random bits
    for start in range(0, size, step):
        block = counts[start : start + step].ravel()
        picks = rng.integers(items, size=len(block), dtype=kind)
        np.add.at(block, picks + offsets[: len(block)], 1.0)
    return counts


@dataclass(frozen=True, eq=False)
class Resampler:
    """Rows that are resampled together: all methods if paired, else one method's own."""

    values: Floats
    scenario: Ints
    seed: Ints
    shared: bool

    @classmethod
    def of(cls, runs: Runs, values: Floats) -> "Resampler":
        """Take the rows in which ``values`` (a column per quantity) are present."""
        rows = ~np.isnan(values[:, 0])
        seed, dependence = runs.replicate[rows], dependence_of(runs.table, len(runs.scenarios))
        if dependence.columns:
            seed = groups_of(runs.table, dependence.columns[0])[seed]
        shared = dependence.seeds.evident
        seed = np.unique(seed, return_inverse=True)[1] if shared else seed
        return cls(np.ascontiguousarray(values[rows]), runs.scenario[rows], seed, shared)

    @cached_property
    def sizes(self) -> Ints:
        """The rows in each scenario."""
        return np.bincount(self.scenario)

    @property
    def width(self) -> int:
        """The numbers held for each resample, beyond its results."""
        return int(self.seed.max() + 1 if self.shared else self.sizes.max())

    def seed_counts(self, size: int, rng: Generator) -> Floats | None:
        """If seeds are shared, pick them once for all scenarios."""
        return multiplicities(size, self.width, rng) if self.shared else None

    def counts(
        self, size: int, seed_counts: Floats | None, rng: Generator
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield each scenario's rows and their multiplicities."""
        ends = np.cumsum(self.sizes)
        for start, end in zip(ends - self.sizes, ends, strict=True):
            if seed_counts is None:
                yield slice(start, end), multiplicities(size, end - start, rng)
            else:
                counts = seed_counts[:, self.seed[start:end]]
                counts[~counts.any(axis=1)] = 1  # a ragged scenario that no picked seed reaches
                yield slice(start, end), counts

    def row_weights(self, scenario_weights: Floats, rng: Generator) -> Floats:
        """Each row's weight in each resample, given the scenarios' weights there."""
        size, sizes = len(scenario_weights), self.sizes
        if not self.shared and not np.ptp(sizes):
            counts = multiplicities(size * len(sizes), sizes[0], rng).reshape(size, len(sizes), -1)
            counts *= (scenario_weights / sizes)[:, :, None]
            return counts.reshape(size, -1)
        weights = np.empty((size, len(self.values)))
        for s, (rows, counts) in enumerate(self.counts(size, self.seed_counts(size, rng), rng)):
            weights[:, rows] = counts * (scenario_weights[:, s] / counts.sum(axis=1))[:, None]
        return weights

    def means(self, size: int, seed_counts: Floats | None, rng: Generator) -> Floats:
        """Resampled means, by scenario, resample and column."""
        out = np.empty((len(self.sizes), size, self.values.shape[1]))
        for s, (rows, counts) in enumerate(self.counts(size, seed_counts, rng)):
            np.matmul(counts, self.values[rows], out=out[s])
            out[s] /= rows.stop - rows.start if seed_counts is None else counts.sum(axis=1)[:, None]
        return out
