"""Sizes past which input is refused. Each is set well above real use; docs/formats.md lists them."""

MAX_IMAGE_BYTES = 256 * 2**20
MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE_PX = 1_000_000
MAX_METADATA_BYTES = 2**16
MAX_NAME_LENGTH = 500
MAX_TABLE_BYTES = 8 * 2**30
MAX_TABLE_ROWS = 200_000_000
MAX_TABLE_COLUMNS = 25_000  # A camera can have 20,000 pixels.
MAX_ROW_CHARACTERS = 16 * 2**20
MAX_PARQUET_TEXT_BYTES = 256 * 2**20  # In the rows that are read at once. Parquet stores a repeated value only once.
# For the process that unpacks Parquet. It holds a whole row group as the file has it, which can be all of the file.
PARQUET_MEMORY_BYTES = 2**30
PARQUET_MEMORY_PER_BYTE = 4
MAX_TITLE_ROWS = 30
MAX_UPLOAD_BYTES = 16 * 2**30
MAX_UPLOAD_FILES = 500
MAX_ARCHIVE_MEMBERS = 2_000_000
MAX_ARCHIVE_EXPANSION = 100  # Times the archive's own size, beyond the allowance.
ARCHIVE_ALLOWANCE_BYTES = 2**30
MAX_JSON_DEPTH = 20
MAX_CREDO_ROW_BYTES = 2 * 2**20
MAX_CREDO_FRAME_PIXELS = 1024 * 1024
MAX_POSTED_DETECTIONS = 1000


def most_unpacked(packed_bytes: int) -> int:
    return ARCHIVE_ALLOWANCE_BYTES + MAX_ARCHIVE_EXPANSION * packed_bytes
