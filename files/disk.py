"""The part of `files.storage` that decoding processes use, and so must work without Django."""

import hashlib
import io
import os
import secrets
import shutil
from pathlib import Path
from typing import IO, Any


def key_for(digest: str, *, folder: str, extension: str) -> str:
    return f"{folder}/{digest[:2]}/{digest}{extension}"


def keep(root: str, data: bytes, *, folder: str, extension: str) -> str:
    """Write the bytes below `root` under the hash of their content, and return the key."""
    key = key_for(hashlib.sha256(data).hexdigest(), folder=folder, extension=extension)
    write_whole(f"{root}/{key}", io.BytesIO(data))
    return key


def write_whole(path: str, content: IO[Any]) -> None:
    """The file appears whole or not at all. Paths are text, since pathlib would double a small file's cost."""
    folder = path.rpartition("/")[0]
    draft = f"{folder}/.{secrets.token_hex(8)}.part"
    if not os.access(folder, os.F_OK):
        Path(folder).mkdir(parents=True, exist_ok=True)
    try:
        with open(draft, "wb", buffering=io.DEFAULT_BUFFER_SIZE) as file:  # noqa: PTH123
            shutil.copyfileobj(content, file)
        os.replace(draft, path)  # noqa: PTH105
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
