"""Label flat draws as xarray and ArviZ expect them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bayesbench.base.arrays import Floats
from bayesbench.data.labels import flat_index

if TYPE_CHECKING:
    import xarray as xr


def as_dataset(
    draws: Mapping[str, Floats],
    chains: int,
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Any],
) -> "xr.Dataset":
    """Give each array ``chain`` and ``draw`` dimensions, then those in ``dims``, read-only."""
    import xarray as xr

    variables = {}
    for name, values in draws.items():
        shaped = values.reshape(chains, -1, *values.shape[1:]).view()
        shaped.flags.writeable = False
        variables[name] = (("chain", "draw", *dims.get(name, ())), shaped)
    dataset = xr.Dataset(variables)
    labels = {"chain": range(chains), "draw": range(dataset.sizes["draw"]), **coords}
    used = {name: flat_index(x).to_numpy() for name, x in labels.items() if name in dataset.dims}
    return dataset.assign_coords(used)
