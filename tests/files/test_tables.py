import json
import sys
from itertools import chain
from unittest.mock import patch

import polars as pl
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from files import limits, parquet, tables
from files.errors import InputError
from files.output import Rows, write_table
from files.tables import open_table

ROWS = [["007", "Zoë, née X"], ["1e3", "NA"]]
CLEAN = 'image,label\n007,"Zoë, née X"\n1e3,NA\n'


def read(path):
    table = open_table(path, expected=["image", "label"])
    return [cells for _, cells in table.rows([table.find("image"), table.find("label")])]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        "sep=;\nIMAGE ; Label;\n007;Zoë, née X;\n;;\n1e3;NA;\n".encode(),
        "Image\n\nExported, by hand\n\tlabel\timage\n1\tZoë, née X\t007\n2\tNA\t1e3".encode(),
        'image, label\n007, "Zoë, née X"\nimage, label\n1e3, NA\n'.encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)

    assert read(tmp_path / "table.csv") == ROWS


def test_valid_utf_8_is_read_as_such_beside_bytes_that_are_not(tmp_path):
    (tmp_path / "table.csv").write_bytes("image,label\n猫,Zoë\n".encode() + "é,€\n".encode("cp1252"))

    assert read(tmp_path / "table.csv") == [["猫", "Zoë"], ["é", "€"]]


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_json_lines_and_parquet_are_read_as_text_whatever_the_file_is_called(tmp_path, extension):
    write_table(Rows({"label": int, "image": str}, [(7, "'=a"), (None, "007")]), tmp_path / f"out.{extension}")

    assert read((tmp_path / f"out.{extension}").rename(tmp_path / "upload")) == [["'=a", "7"], ["007", ""]]


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
def test_parquet_is_unpacked_under_a_cap_on_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PARQUET_MEMORY_BYTES", 400 * 2**20)
    image = pl.repeat("x" * 2**17, 5000, dtype=pl.Categorical)
    pl.select(image=image, label=pl.lit("a")).write_parquet(tmp_path / "small", statistics=False)

    with pytest.raises(InputError, match="more than 400 MB of memory"):
        read(tmp_path / "small")


def test_parquet_may_expand_no_further_than_an_archive_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_ALLOWANCE_BYTES", 2**20)
    monkeypatch.setattr(parquet, "MOST_ROWS", 500)
    pl.select(image=pl.repeat("x" * 1000, 2000), label=pl.lit("a")).write_parquet(tmp_path / "small", statistics=False)
    before = set(psutil.Process().children())
    table = open_table(tmp_path / "small", expected=())

    assert next(table.rows([1, 2])) == (1, ["a", ""])
    with pytest.raises(InputError, match="would unpack to more than the limit"):
        list(table.rows([0]))
    del table
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "not a text table"),
        (b"PAR1 cut off", "cannot be read as a Parquet table"),
        (b'{"image": "a", "label": "b"}\n{"image": "a", "la', "line 2: each line must be one whole JSON object"),
        (b"image,label\n" + b"a,b\n" * 2000 + b"a,\0\0", "line 2002: a cell holds a NUL"),
    ],
    ids=["workbook", "picture", "parquet", "jsonl", "damaged"],
)
def test_a_file_that_is_no_table_is_explained(tmp_path, content, message):
    (tmp_path / "table.csv").write_bytes(content)

    with pytest.raises(InputError, match=message):
        read(tmp_path / "table.csv")


def test_a_line_number_counts_the_lines_inside_cells(tmp_path):
    (tmp_path / "table.csv").write_text('image,label\na,"two\nlines"\nb,c,d\n')

    with pytest.raises(InputError, match=r"table\.csv, line 4: the row has 3 cells"):
        read(tmp_path / "table.csv")


cells = st.sampled_from(["a", " b", "é", "'=1", "", "image", "label", '"', '"x,\ny"', "\0"])
lines = st.just("a,b") | st.tuples(cells, cells).map(",".join) | st.lists(cells, max_size=3).map(",".join)


@given(st.lists(st.tuples(lines, st.sampled_from(["\n", "\n", "\r\n", "\r", ""])), max_size=8), st.integers(1, 40))
def test_batches_give_the_rows_and_errors_that_parsing_row_by_row_does(tmp_path_factory, body, block):
    path = tmp_path_factory.getbasetemp() / "batches.csv"
    path.write_bytes(("Title\nimage,label\n" + "a,b\n" * 1100 + "".join(map("".join, body))).encode())
    table = open_table(path, expected=["image", "label"])

    def outcome(rows):
        try:
            return [(line, *cells) for line, cells in rows]
        except InputError:
            return "refused"

    with patch.object(tables, "BLOCK_CHARACTERS", 4400 + block - 10):
        batches = (zip(lines, zip(*cells, strict=True), strict=True) for lines, cells in table.batches([1, 0], 700))
        assert outcome(chain.from_iterable(batches)) == outcome(table.rows([1, 0]))


names = st.text("ab'=+-@,;\"é猫 \n", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@given(st.lists(st.tuples(names, names), min_size=1, max_size=5))
def test_written_text_reads_back_unchanged_and_no_cell_is_a_formula(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"

    write_table(Rows({"image": str, "label": str}, rows), path)

    assert read(path) == [list(row) for row in rows]
    assert not any(cell[0] in "=+-@" for row in pl.read_csv(path, infer_schema=False).rows() for cell in row)


@pytest.mark.parametrize("rows", [[], [("=a", 1, None, True), ("007", 2, 0.5, False)]])
def test_json_lines_and_parquet_keep_types(tmp_path, rows):
    columns = {"image": str, "votes": int, "share": float, "counted": bool}
    expected = [dict(zip(columns, row, strict=True)) for row in rows]

    assert write_table(Rows(columns, rows), tmp_path / "out.parquet") == len(rows)
    write_table(Rows(columns, rows), tmp_path / "out.jsonl")

    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == expected
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").open()] == expected


def test_a_failed_export_leaves_the_earlier_file_alone(tmp_path):
    def rows():
        yield ("a",)
        raise OSError("the database went away")

    (tmp_path / "out.csv").write_text("earlier")

    with pytest.raises(OSError, match="went away"):
        write_table(Rows({"image": str}, rows()), tmp_path / "out.csv")

    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "earlier")]
