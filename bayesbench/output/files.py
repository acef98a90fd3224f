"""Write a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path beside ``path``, which takes its place once the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"Cannot write '{path}': name a file in a folder that exists.")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if target.exists():  # it may be private, so its draft is too
            draft.touch(0o600)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def written(text: str, path: str | os.PathLike[str] | None) -> str:
    """Return ``text``, having written it atomically as UTF-8 if there is a ``path``."""
    if path is not None:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return text
