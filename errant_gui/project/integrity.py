"""Detection of corruption in a project's database.

SQLite checks the structure of a file but not the content of its rows. From format 3, the table
`checksums` therefore holds the sum of the CRC-32 values of each table's rows. A sum does not depend
on row order, so triggers update it in the transaction of each write.
"""

import sqlite3
import zlib
from collections.abc import Iterator

from errant_gui.project.schema import (
    FORMAT_VERSION,
    get_table_definitions,
    read_format_version,
    read_table_definitions,
)

_CHECKSUM_TABLE = "checksums"
_VERSION_KEY = "user_version"
"""Key of a copy of the format version, which tells a corrupt header from a newer format."""

type Checksums = dict[str, int]


def _compute_row_checksum(*values: object) -> int:
    checksum = 0
    for value in values:
        data = value if isinstance(value, bytes) else str(value).encode()
        checksum = zlib.crc32(f"{type(value).__name__}:{len(data)}:".encode(), checksum)
        checksum = zlib.crc32(data, checksum)
    return checksum


def _list_data_tables(format_version: int) -> list[str]:
    return [table for table in get_table_definitions(format_version) if table != _CHECKSUM_TABLE]


def _compute_checksums(connection: sqlite3.Connection) -> Checksums:
    format_version = read_format_version(connection)
    return {_VERSION_KEY: format_version} | {
        table: sum(
            _compute_row_checksum(*row) for row in connection.execute(f"SELECT * FROM {table}")
        )
        for table in _list_data_tables(format_version)
    }


def read_checksums(connection: sqlite3.Connection) -> Checksums:
    """Return the stored checksums by table name. Formats 1 and 2 have none."""
    if not connection.execute(f"PRAGMA table_info({_CHECKSUM_TABLE})").fetchall():
        return {}
    return dict(connection.execute(f"SELECT name, value FROM {_CHECKSUM_TABLE}"))


def write_checksums(connection: sqlite3.Connection) -> None:
    """Compute and store the checksums of all tables, in the caller's transaction."""
    statement = f"REPLACE INTO {_CHECKSUM_TABLE} VALUES (?, ?)"
    connection.executemany(statement, _compute_checksums(connection).items())


def install_checksum_triggers(connection: sqlite3.Connection) -> None:
    """Make every write through `connection` update the checksums."""
    connection.create_function("row_checksum", -1, _compute_row_checksum, deterministic=True)
    # Without this, the implicit deletion of a REPLACE statement fires no trigger.
    connection.execute("PRAGMA recursive_triggers = ON")
    for table in _list_data_tables(FORMAT_VERSION):
        column_names = [column[1] for column in get_table_definitions(FORMAT_VERSION)[table]]
        new_checksum, old_checksum = (
            f"row_checksum({', '.join(f'{row}.{name}' for name in column_names)})"
            for row in ("NEW", "OLD")
        )
        differences = {
            "INSERT": f"+ {new_checksum}",
            "DELETE": f"- {old_checksum}",
            "UPDATE": f"+ {new_checksum} - {old_checksum}",
        }
        for event, difference in differences.items():
            connection.execute(
                f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON main.{table} BEGIN "
                f"UPDATE {_CHECKSUM_TABLE} SET value = value {difference} WHERE name = '{table}'; "
                "END"
            )


def _iter_defects(connection: sqlite3.Connection) -> Iterator[str]:
    """Yield the failed checks. Each check assumes that the previous ones passed."""
    format_version = read_format_version(connection)
    tables = read_table_definitions(connection)
    if not tables:
        yield "it is empty"
    if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        yield "its pages are inconsistent"
    stored_checksums = read_checksums(connection)
    if stored_checksums.get(_VERSION_KEY, format_version) != format_version:
        yield f"its format version, {format_version}, is invalid"
    if format_version > FORMAT_VERSION and stored_checksums:
        return
    if not 0 < format_version <= FORMAT_VERSION or tables != get_table_definitions(format_version):
        yield f"its tables are not those of format {format_version}"
    if _CHECKSUM_TABLE in tables:
        for table, checksum in _compute_checksums(connection).items():
            if stored_checksums.get(table) != checksum:
                yield f"the table “{table}” does not match its checksum"
    film_ids = connection.execute("SELECT id FROM films ORDER BY id").fetchall()
    if film_ids != connection.execute("SELECT film FROM decisions ORDER BY film").fetchall():
        yield "its films and their edits do not correspond"


def find_defect(connection: sqlite3.Connection) -> str | None:
    """Return a description of the database's first defect, or None if it is intact.

    Of a newer format, only the structure is checked. Severe corruption raises
    `sqlite3.DatabaseError` or `UnicodeDecodeError` instead.
    """
    return next(_iter_defects(connection), None)
