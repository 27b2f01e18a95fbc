"""Files past each limit, read by the commands in a process with little memory. Prints each one's refusal as JSON."""

import gzip
import io
import json
import os
import resource
import struct
import tarfile
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

import django
import numpy as np
import polars as pl

from files import limits
from tests.fuzz import tarred, written, zipped

CAP_BYTES = 768 * 2**20
GB = 2**30
VOTES = b"image,volunteer,label\n" + b"0,ann,spot\n" * 400  # A sound start.
ZOONIVERSE = b"user_name,workflow_id,workflow_version,created_at,annotations,subject_data,subject_ids\n"
IMAGES, TABLE, CREDO, EVENTS = "import_images hits", "import_votes hits", "import_credo hits", "import_events rings"
TEAMS = "create_competition hits spring --start 2020-01-01 --end 2020-01-02 --time-zone UTC --teams"


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\1IDAT" + bytes(5)


def zip_claiming(size, name="a.png"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"x")
        archive.filelist[0].file_size = size
    return buffer.getvalue()


def tar_claiming(size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo("a.png")
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT) + bytes(2048)


def npy_claiming(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return written(lambda file: np.lib.format.write_array_header_1_0(file, header))


def parquet(rows, kind=pl.String, **values):
    """Each column repeats one text, which the file holds once."""
    columns = {name: pl.repeat(text, rows, dtype=kind) for name, text in values.items()}
    return written(lambda file: pl.select(**columns).write_parquet(file, statistics=False))


def backups(folder):
    from crowdcut.backup import archive
    from tests.crowdcut.backups import repacked
    from tests.support import crowdcut

    def with_batch(batch):
        return repacked(folder / "site.tar", {"tables/auth_permission/000000.jsonl.gz": batch}).read_bytes()

    crowdcut("backup", folder / "site.tar")
    entry = tarfile.TarInfo(archive.MANIFEST)
    entry.size, entry.type = 8 * GB, tarfile.XHDTYPE
    # Deflate's blocks can be repeated after a full flush, which spares compressing a gigabyte.
    packer = zlib.compressobj(wbits=archive.GZIP)
    start, block = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return {
        "backup, expansion": ("restore", with_batch(start + block * 1000), "too large"),
        "backup, rows": ("restore", with_batch(gzip.compress(b"[]\n" * 5_000_000, 1)), "too many rows"),
        "backup, header": ("restore", entry.tobuf(tarfile.GNU_FORMAT) + bytes(4096), "damaged"),
    }


def imports():
    """{case: (command, content or (its start, its size), words of the refusal)}"""
    wide = ",".join(["image,volunteer,label", *map("q{}".format, range(limits.MAX_TABLE_COLUMNS))]).encode() + b"\n"
    name, repeated = "x" * 2**18, pl.select(image=pl.repeat(True, 30_000_000), volunteer=True, label=True)
    deep, long = b"[" * 200_000, b"x" * (limits.MAX_ROW_CHARACTERS + 2**18)
    many = b"PK\6\6" + bytes(28) + struct.pack("<Q8xQ", 10**9, 0) + b"PK\6\7" + bytes(16) + b"PK\5\6" + bytes(18)
    # Its one frame is to be cleared afterwards, for which Pillow makes a canvas while it opens the file.
    gif = b"GIF89a\xff\xff\xff\xff\0\0\0!\xf9\4\x08\0\0\0\0,\0\0\0\0\xff\xff\xff\xff\0\2\2D\1\0;"
    webp = b"RIFF\x16\0\0\0WEBPVP8X\n\0\0\0\2\0\0\0\xfe\xff\0\xfe\xff\0"
    objects = written(lambda file: np.save(file, np.array([{}]), allow_pickle=True))
    return {
        "image, bytes": (IMAGES, (png_claiming(1, 1), 2 * GB), "larger than 256 MB"),
        "image, pixels": (IMAGES, png_claiming(12_248, 12_248), "150,000,000 pixels"),
        "image, side": (IMAGES, png_claiming(1_000_001, 1), "along a side"),
        "image, GIF canvas": (IMAGES, gif, "150,000,000 pixels"),
        "image, WebP canvas": (IMAGES, webp, "150,000,000 pixels"),
        "zip, members": (IMAGES, many, "2,000,000 files"),
        "zip, expansion": (IMAGES, zip_claiming(2 * GB), "100 times its size"),
        "zip, path": (IMAGES, zipped({"../a.png": b"x"}), "leaves the archive's folder"),
        "tar, expansion": (IMAGES, gzip.compress(tar_claiming(2 * GB)), "100 times its size"),
        "tar, header": (IMAGES, (tar_claiming(GB, tarfile.GNUTYPE_LONGNAME), 2 * GB), "damaged"),
        "tar, path": (IMAGES, tarred({"/a.png": b"x"}), "leaves the archive's folder"),
        "table, bytes": (TABLE, (VOTES, 9 * GB), "larger than 8 GB"),
        "table, line": (TABLE, (VOTES, 2 * GB), "goes on for more than"),
        "table, row of many lines": (TABLE, VOTES + (b'"' + b"x" * 1000 + b'\n",') * 17_000, "goes on for more than"),
        "table, columns": (TABLE, wide, "25,000 columns"),
        "JSON Lines, line": (TABLE, (b'{"image": "0"}\n' * 400, 2 * GB), "goes on for more than"),
        "JSON Lines, depth": (TABLE, b'{"image": ' + deep, "JSON object"),
        "Parquet, rows": (TABLE, written(pl.select(image=pl.repeat(True, 200_000_001)).write_parquet), "rows"),
        "Parquet, text": (TABLE, parquet(300, image="x" * 2**20, volunteer="ann", label="spot"), "too much text"),
        "Parquet, expansion": (TABLE, written(repeated.write_parquet), "would unpack"),
        "Parquet, memory": (TABLE, parquet(5000, pl.Categorical, image=name, volunteer="a", label="b"), "of memory"),
        "Zooniverse, depth": (TABLE, ZOONIVERSE + b"ann,1,1,2024-02-23," + deep[:50_000] + b",{},1\n", "not the JSON"),
        "Label Studio, depth": (TABLE, b'[{"data": ' + deep, "levels deep"),
        "Label Studio, task": (TABLE, b'[{"data": [' + b'"%s",' % long[:1000] * 17_000, "goes on for more than"),
        "CREDO, depth": (CREDO, b'{"detections": [{"id": ' + deep, "levels deep"),
        "CREDO, row": (CREDO, gzip.compress(b'{"detections": [{"id": "' + long, 1), "goes on for more than"),
        "events, line": (EVENTS, (b"image,q0," + b"x" * 5000, 2 * GB), "goes on for more than"),
        "events, shape": (EVENTS, npy_claiming((10**9, 499)), "cannot be read"),
        "events, expansion": (EVENTS, zip_claiming(2 * GB, "charges.npy"), "would unpack"),
        "events, pickle": (EVENTS, objects, "no Python objects"),
        "teams": (TEAMS, b"team\n" + b"".join(b"%d\n" % number for number in range(2000)), "1000 teams"),
        "vgg16": ("weights", (struct.pack("<Q", GB), 2 * GB), "VGG16's weights"),
    }


def refusal(command, content, path):
    from django.core.management import CommandError

    from files.errors import InputError
    from tests.support import crowdcut
    from veritas.core.vgg16_weights import read_weights

    start, size = content if isinstance(content, tuple) else (content, len(content))
    path.write_bytes(start)
    os.truncate(path, size)  # What it adds takes no room on the disk.
    try:
        return str(read_weights(path, map_side=7) if command == "weights" else crowdcut(*command.split(), path))
    except (CommandError, InputError, MemoryError) as error:
        return repr(error) if isinstance(error, MemoryError) else str(error)


def attempt(cases, folder):
    for name, (command, content, words) in cases.items():
        began = time.process_time()
        said = refusal(command, content, folder / "input.png")
        print(
            json.dumps({"case": name, "said": said, "words": words, "cpu_s": time.process_time() - began}), flush=True
        )


def main():
    django.setup()
    from django.core.management import call_command

    from annotate.projects import create_from_preset
    from tests.support import add_pictures

    call_command("migrate", verbosity=0)
    with tempfile.TemporaryDirectory() as name:
        of_backups, of_imports = backups(Path(name)), imports()
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        attempt(of_backups, Path(name))
        add_pictures(create_from_preset("hits", "credo"), 1)
        create_from_preset("rings", "muon")
        attempt(of_imports, Path(name))


if __name__ == "__main__":
    main()
