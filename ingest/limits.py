"""How much input is accepted. docs/ingesting.md lists these."""

from ..sql.engine.errors import CaptureError

MAX_FILE_BYTES = 64 << 30
MAX_REPORT_BYTES = 256 << 20
MAX_JSON_VALUE = 256 << 20
MAX_SQLITE_VALUE = 256 << 20
MAX_SQLITE_STEPS_PER_BYTE = 100
MAX_CONVERSION_S = 3600
MAX_ARCHIVE_MEMBERS = 200_000
# Real captures shrink 5 to 40 times. Small files may shrink as much as they like.
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 200, 256 << 20


def check_size(size: int, most: int = MAX_FILE_BYTES) -> None:
    if size > most:
        raise CaptureError(f"is too large: {size >> 20:,} MiB, and the limit is {most >> 20:,} MiB")


def check_expansion(unpacked: int, packed: int) -> None:
    most = min(max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed), MAX_FILE_BYTES)
    if unpacked > most:
        raise CaptureError(
            f"unpacks to over {most >> 20:,} MiB, the limit for a file of its size. If it is "
            "genuine, unpack it yourself and ingest the result"
        )
