"""Sizes past which input is refused. Each is set well above real use; docs/formats.md lists them."""

MAX_IMAGE_BYTES = 256 * 2**20
MAX_IMAGE_PIXELS = 150_000_000
MAX_NAME_LENGTH = 500
MAX_TABLE_BYTES = 8 * 2**30
MAX_CELL_CHARACTERS = 16 * 2**20
MAX_TITLE_ROWS = 30
MAX_UPLOAD_BYTES = 16 * 2**30
MAX_UPLOAD_FILES = 500
MAX_ARCHIVE_MEMBERS = 2_000_000
MAX_ARCHIVE_EXPANSION = 200  # Times the archive's own size, beyond the allowance.
ARCHIVE_ALLOWANCE_BYTES = 2**30
