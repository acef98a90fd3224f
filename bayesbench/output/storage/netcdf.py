"""Lay a saved result out as netCDF.

The group ``posterior`` is for ArviZ. The group ``bayesbench`` holds the schema's document as JSON,
and the arrays that it refers to.
"""

import hashlib
import io
import json
import os
from pathlib import Path

import numpy as np
import xarray as xr

from bayesbench.estimation.record import Record
from bayesbench.output.files import replacing
from bayesbench.output.storage import schema, values, version_1

FORMAT_VERSION = 2


def save(record: Record, posterior: xr.Dataset | None, path: str | os.PathLike[str]) -> None:
    """Write ``record`` atomically."""
    document, writer = schema.write(record), values.Writer()
    text = json.dumps(writer.write(document), allow_nan=False).encode()
    arrays = writer.pools() | {"record": np.frombuffer(text, dtype=np.uint8)}
    groups = {"bayesbench": xr.Dataset({name: (f"{name}_index", x) for name, x in arrays.items()})}
    if posterior is not None:
        labels = {
            name: [str(label) for label in x.to_index()]
            for name, x in posterior.coords.items()
            if x.dtype.kind not in "iuf"
        }
        groups["posterior"] = posterior.assign_coords(labels)
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {
        "format_version": FORMAT_VERSION,
        "result": document["kind"].capitalize(),
        "sha256": _checksum(groups),
    }
    # HDF5 can crash when a write fails, so it fills memory, and Python writes the file.
    image = io.BytesIO()
    tree.to_netcdf(image, engine="h5netcdf")
    with replacing(path) as draft:
        draft.write_bytes(image.getbuffer())


def _checksum(groups: dict[str, xr.Dataset]) -> str:
    digest = hashlib.sha256()
    for _, group in sorted(groups.items()):
        for name in sorted(map(str, group.data_vars)):
            values = group[name].to_numpy()
            digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")))
    return digest.hexdigest()


def load(path: str | os.PathLike[str]) -> Record:
    """Read a file of any version up to this release's."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise ValueError(f"There is no file '{path}'.")
    damaged = (
        f"'{path}' is damaged, or is not a saved bayesbench result. Restore it from a copy, "
        "or fit again."
    )
    try:
        with xr.open_datatree(source, engine="h5netcdf", mask_and_scale=False) as tree:
            attributes = dict(tree.attrs)
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
        version = int(attributes["format_version"])
    except Exception as error:  # HDF5 reports damage through many exception types
        raise ValueError(damaged) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"'{path}' has format version {version}, but this bayesbench reads up to "
            f"{FORMAT_VERSION}. Upgrade bayesbench."
        )
    if "bayesbench" not in groups or attributes.get("sha256") != _checksum(groups):
        raise ValueError(damaged)
    arrays = {str(name): x.to_numpy() for name, x in groups["bayesbench"].items()}
    try:
        record = json.loads(arrays["record"].tobytes())
        if version == 1:
            return schema.read(version_1.migrated(record, arrays, attributes["result"]))
        return schema.read(values.read(record, arrays))
    except ValueError as error:
        raise ValueError(f"Cannot load '{path}': {error}") from error
    except Exception as error:  # a record can depart from the schema in any way
        raise ValueError(damaged) from error
