"""The folder that holds a site's database, images, models and secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

DATABASE = "crowdcut.sqlite3"


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # It may be another user's.
        if not any(folder.iterdir()):  # Made for the site by hand, or a container's volume.
            folder.chmod(0o700)
    (folder / "broker").mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_mode & 0o077:  # It holds other things too, so only the site's own can be closed.
        (folder / "files").mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):  # Its sessions sign anybody in. SQLite gives its log the same mode.
            (folder / DATABASE).touch(mode=0o600, exist_ok=False)
    return folder


def secret_key(folder: Path) -> str:
    """Return the site's key, made at first use and readable by its owner alone."""
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # Linked, not renamed: of two processes that start together, the first one's key stands.
            os.link(draft.name, path)
    if path.stat().st_mode & 0o077:  # Copying a data folder can lose its modes.
        with suppress(OSError):
            path.chmod(0o600)
    return path.read_text().strip()
