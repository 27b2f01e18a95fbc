"""Names for a dataset's folders and files."""

import re
import unicodedata

# What file systems refuse, loaders take for a pattern or for a hidden file, and spreadsheets for a formula.
UNSAFE = re.compile(r"""[\x00-\x1f/\\:*?"<>|\[\]]|^[. =+@'-]|[. ]$""")
WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
# Hugging Face takes these words, anywhere in a path, for the name of a split, but only in lower case.
SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)(?![^-._ 0-9])"
    r"|(?<=[0-9]{5}-)of(?=-[0-9]{5})"
)


class FileNames:
    """Hands out names that every file system and loader takes, and that differ even where case does not count."""

    def __init__(self, *taken: str) -> None:
        # For each name in use, the last number that was added to it to make another.
        self._taken = dict.fromkeys(map(_folded, taken), 1)

    def claim(self, wanted: str, *, folder: str = "", extension: str = "") -> str:
        stem = _safe(wanted)
        name = f"{folder}{stem}{extension}"
        first = key = _folded(name)
        while key in self._taken:
            self._taken[first] += 1
            name = f"{folder}{stem}-{self._taken[first]}{extension}"
            key = _folded(name)
        self._taken[key] = 1
        return name


def _safe(wanted: str) -> str:
    stem = UNSAFE.sub("_", wanted.encode()[-200:].decode(errors="ignore")) or "_"
    if stem.startswith("__"):  # Hugging Face passes over such folders.
        stem = f"_{stem.lstrip('_')}"
    return SPLIT_WORD.sub(lambda word: word[0].capitalize(), WINDOWS_DEVICE.sub(r"\1_", stem))


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFC", name).casefold()
    return name if folded == name else folded  # Sharing the string saves memory on large sets.
