import gzip
import io
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from files import limits
from files.errors import InputError
from files.unpacking import open_members

CONTENTS = {"a.png": b"first" * 30, "night/é.png": b"second", "night/" + "long" * 40 + ".png": b""}


def read(path, **options):
    """Return {name: content, or the reason why there is none}."""
    found = {}
    with open_members(path, **options) as members:
        for member in members:
            try:
                found[member.name] = member.read()
            except InputError as error:
                found[member.name] = str(error)
    return found


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(contents, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in contents.items():
            entry = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture(scope="module")
def read_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("archives") / "upload"

    def read_bytes(data, name="upload"):
        path.write_bytes(data)
        return read(path, name=name)

    return read_bytes


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("with_its_folder", [True, False])
def test_an_archive_and_its_folder_give_the_same_names(tmp_path, kind, with_its_folder):
    folder = tmp_path / "photos"
    for name, content in {**CONTENTS, ".DS_Store": b"", "__MACOSX/._a.png": b"", "night/Thumbs.db": b""}.items():
        path = folder / name.replace("é", "e\u0301")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    packed = shutil.make_archive(str(folder), kind, *((tmp_path, "photos") if with_its_folder else (folder,)))

    expected = {f"run/{name}": content for name, content in CONTENTS.items()}
    assert read(tmp_path / packed, prefix="run/") == read(folder, prefix="run/") == expected


def test_a_top_folder_of_another_name_stays_in_the_names(read_bytes):
    assert read_bytes(zipped({"night\\a.png": b"1"}, zipfile.ZIP_BZIP2), "photos.zip") == {"night/a.png": b"1"}


def test_a_zip_with_64_bit_sizes_is_read(read_bytes, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 5)

    assert read_bytes(zipped(CONTENTS)) == CONTENTS


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../a.png", "/a.png", "night/../../a.png", "C:/a.png"])
def test_a_member_cannot_leave_its_folder(read_bytes, pack, name):
    found = read_bytes(pack({name: b"1", "b.png": b"2"}))

    assert "leaves the archive's folder" in found.pop(name)
    assert found == {"b.png": b"2"}


def test_links_are_not_followed(read_bytes):
    in_zip = zipfile.ZipInfo("link.png")
    in_zip.external_attr = 0o120777 << 16
    archives = [zipped({"a.png": b"1", in_zip: b"a.png"})]
    for kind in tarfile.SYMTYPE, tarfile.LNKTYPE:
        in_tar = tarfile.TarInfo("link.png")
        in_tar.type, in_tar.linkname = kind, "a.png"
        archives.append(tarred({"a.png": b"1", in_tar: b""}))

    for archive in archives:
        assert "is a link" in read_bytes(archive)["link.png"]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_too_many_members_are_refused(read_bytes, pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 2)

    with pytest.raises(InputError, match="more than 2 files"):
        read_bytes(pack(CONTENTS))


def test_an_archive_that_swells_is_refused_by_what_it_declares(read_bytes, monkeypatch):
    giant = tarfile.TarInfo("a.png")
    giant.size = 2**32
    with pytest.raises(InputError, match="100 times its size"):
        read_bytes(gzip.compress(giant.tobuf()))

    monkeypatch.setattr(limits, "ARCHIVE_ALLOWANCE_BYTES", 0)
    with pytest.raises(InputError, match="100 times its size"):
        read_bytes(zipped({"a.png": bytes(10**6)}))


def test_a_zip_member_that_understates_its_size_is_damaged(read_bytes):
    data = zipped({"a.png": bytes(0x10203)}).replace(b"\3\2\1\0", b"\3\0\0\0")

    assert "damaged" in read_bytes(data)["a.png"]


def encrypted():
    data = bytearray(zipped(CONTENTS))
    data[data.index(b"PK\1\2") + 8] |= 1
    return data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (encrypted(), "is encrypted"),
        (zipped(CONTENTS, zipfile.ZIP_LZMA), "uses a rare compression"),
        (b"7z\xbc\xaf\x27\x1c", "is a kind of archive that cannot be read"),
        (zipped(CONTENTS)[:-30], "is damaged or cut off"),
        (tarred(CONTENTS)[:1024], "is damaged or cut off"),
        (tarred(CONTENTS, "w:gz")[:-4], "is damaged or cut off"),
        (b"<html>Sign in</html>", "is damaged or cut off"),
    ],
    ids=["encrypted", "lzma", "7z", "cut-zip", "tar-cut-between-members", "cut-gzip", "web-page"],
)
def test_an_unreadable_archive_is_refused_with_its_cause(read_bytes, data, cause):
    with pytest.raises(InputError, match=f"photos.zip {cause}"):
        read_bytes(data, "photos.zip")


ARCHIVES = [zipped(CONTENTS), *(tarred(CONTENTS, mode) for mode in ("w:gz", "w:bz2", "w:xz"))]


@settings(max_examples=300)
@given(st.sampled_from(ARCHIVES), st.integers(0, 2000), st.integers(1, 255))
def test_a_damaged_archive_never_gives_wrong_or_fewer_files(read_bytes, archive, position, flips):
    damaged = bytearray(archive)
    damaged[position % len(archive)] ^= flips
    try:
        found = read_bytes(damaged, "photos.zip")
    except InputError:
        return

    assert len(found) == len(CONTENTS)
    assert {content for content in found.values() if isinstance(content, bytes)} <= set(CONTENTS.values())


@pytest.mark.parametrize("name", ["im.tgz", "im (1).tgz", "im(12).tar.gz"])
def test_a_second_download_of_an_archive_gives_the_same_names(tmp_path, name):
    (tmp_path / name).write_bytes(tarred({"im/ a.png": b"1", "im/ ../b.png": b"2"}, "w:gz"))

    assert read(tmp_path / name) == {"a.png": b"1"}
