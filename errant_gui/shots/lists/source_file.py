"""Size-limited access to the contents of a shot-list file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

lazy from charset_normalizer import from_bytes

from errant_gui.core.errors import ShotListError
from errant_gui.shots.lists.rows import normalize_text
from errant_gui.shots.lists.xml_parser import read_root_tag

MAX_FILE_SIZE_MB = 10
MAX_TIMELINE_SIZE_MB = 100  # Timelines and ELAN files use up to several kilobytes per item.
MAX_LINE_COUNT = 100_000
SUPPORTED_FORMATS = (
    "a table (CSV, TSV or a workbook), an ELAN file, a chapter file, an EDL, Final Cut Pro 7 XML "
    "or an OTIO timeline"
)


@dataclass(frozen=True)
class ShotListFile:
    """A file whose contents are read on first use. Reading raises `ShotListError`."""

    path: Path

    @cached_property
    def data(self) -> bytes:
        with guard_file_access(self.path):
            return self.path.read_bytes()

    @cached_property
    def xml_root_tag(self) -> str | None:
        return read_root_tag(self.data)

    @cached_property
    def text(self) -> str:
        # The default threshold rejects rare Chinese characters as noise, even after a UTF-8 BOM.
        return str(from_bytes(self.data, threshold=1).best() or "").strip("\ufeff")

    @cached_property
    def lines(self) -> list[str]:
        lines = re.split(r"\r\n?|\n", normalize_text(self.text))
        validate_line_count(self.path, sum(1 for line in lines if line.strip(" \t,;")))
        return lines


@contextmanager
def guard_file_access(path: Path) -> Iterator[None]:
    """Validate the file size, and convert an `OSError` in the block into a `ShotListError`."""
    try:
        validate_file_size(path, path.stat().st_size)
        yield
    except OSError as error:
        raise ShotListError(
            f"“{path.name}” cannot be opened: {error.strerror or error}. Choose the file again."
        ) from None


def validate_line_count(path: Path, line_count: int) -> None:
    if line_count > MAX_LINE_COUNT:
        raise ShotListError(
            f"“{path.name}” is too long for a shot list: {line_count:,} lines, where the limit is "
            f"{MAX_LINE_COUNT:,}. Choose a list with a line for each shot, not for each frame."
        )


def validate_file_size(path: Path, size_bytes: int) -> None:
    is_timeline = path.suffix.lower() in (".otio", ".eaf", ".xml")
    limit_mb = MAX_TIMELINE_SIZE_MB if is_timeline else MAX_FILE_SIZE_MB
    if size_bytes == 0:
        raise ShotListError(f"“{path.name}” is empty. Save the list again.")
    if size_bytes > limit_mb * 1e6:
        raise ShotListError(
            f"“{path.name}” is too large for a shot list: {size_bytes / 1e6:.0f} MB, where the "
            f"limit is {limit_mb} MB. Choose {SUPPORTED_FORMATS}."
        )
