"""A label set with its images, as a zip: a folder per class, labels.csv, and how the labels were made."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from aggregate.exports import label_columns, labelled_images
from aggregate.models import LabelSet
from files import storage
from files.archives import stream_zip
from files.errors import InputError
from files.output import Rows, stream_table

UNSAFE_IN_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$')


class FileNames:
    """Hands out names that every file system takes, and that differ even where case does not count."""

    def __init__(self, *taken: str) -> None:
        self._taken = {name.casefold() for name in taken}

    def claim(self, wanted: str, *, folder: str = "", extension: str = "") -> str:
        stem = UNSAFE_IN_FILE_NAMES.sub("_", wanted.encode()[-200:].decode(errors="ignore"))
        name, number = f"{folder}{stem}{extension}", 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{folder}{stem}-{number}{extension}"
        self._taken.add(name.casefold())
        return name


def stream_dataset(label_set: LabelSet) -> Iterator[bytes]:
    if without := label_set.labels.filter(image__file="").count():
        raise InputError(
            f"{without:,} images of {label_set.name} have no pixels. Import the images, or export the labels alone."
        )
    return stream_zip(_members(label_set))


def _members(label_set: LabelSet) -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
    yield "README.md", _description(label_set).encode()
    yield "label-set.json", json.dumps(_facts(label_set), indent=2, ensure_ascii=False).encode()
    columns = label_columns(label_set)
    rows = ((*row[: len(columns)], path) for path, _, row in _files(label_set))
    yield "labels.csv", stream_table(Rows({**columns, "file": str}, rows), "csv")
    for path, key, _ in _files(label_set):
        yield path, storage.read(key)


def _files(label_set: LabelSet) -> Iterator[tuple[str, str, list[object]]]:
    """Yield each image's path in the zip, its storage key, and its row of labels."""
    names = FileNames("README.md", "label-set.json", "labels.csv")
    folders = {name: names.claim(name) for name in label_set.classes}
    for *row, key in labelled_images(label_set, "file"):
        name, label = PurePosixPath(row[0]), row[1]
        stem = str(name).removesuffix(name.suffix)
        yield names.claim(stem, folder=f"{folders[label]}/", extension=PurePosixPath(key).suffix), key, row


def _facts(label_set: LabelSet) -> dict[str, object]:
    return {
        "project": label_set.project.slug,
        "question": label_set.project.question,
        "label_set": label_set.name,
        "created_at": label_set.created_at.isoformat(timespec="seconds"),
        "source": label_set.source,
        "origin": label_set.origin,
        "counts": label_set.counts_by_class,
        "unlabelled": label_set.unlabelled,
        "share_of_voted_images": label_set.kept_share,
        "simulated": label_set.simulated,
    }


def _description(label_set: LabelSet) -> str:
    paragraphs = [
        f"# {label_set.project.title}: {label_set.name}",
        f"{label_set.size:,} images, labelled from {label_set.get_source_display()}, "
        f"and frozen in Crowdcut on {label_set.created_at:%Y-%m-%d}.",
        label_set.origin["description"],
        "\n".join(f"- {name}: {count:,}" for name, count in label_set.counts_by_class.items()),
        "Each class has a folder. `labels.csv` gives each image's name in the project, its label and its file.",
    ]
    if label_set.kept_share is not None:
        paragraphs.append(
            f"The set keeps {label_set.kept_share:.1%} of the images that had votes. "
            "Stricter cut-offs keep easier images."
        )
    if label_set.simulated:
        paragraphs.insert(1, "**The images or the votes behind this dataset are simulated.**")
    return "\n\n".join(paragraphs) + "\n"
