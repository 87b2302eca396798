"""Record of the files to which each film was linked before a relink."""

import re
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from pydantic import Field

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import ProjectDocument, Settings
from errant_gui.project.film import Film
lazy from errant_gui.shots.lists.source_file import MAX_TIMELINE_SIZE_MB


def _contains_file_name(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) is not None


class PreviousFile(Settings):
    """A file that a relink replaced."""

    name: str
    is_shifted: bool
    """Whether any of its frames has another number or media time in the current file."""


class RelinkHistory(ProjectDocument):
    """Identifies exports whose times refer to a file that a relink has since replaced."""

    NAME = "relinks"

    previous_files: dict[str, dict[str, PreviousFile]] = Field(default_factory=dict)
    """Replaced files by the film's current fingerprint, and then by their own fingerprint."""

    def get_previous_files(self, fingerprint: str) -> dict[str, PreviousFile]:
        return self.previous_files.get(fingerprint, {})

    def reject_shifted_export(self, film: Film, path: Path) -> None:
        """Raise `ErrantError` if `path` describes a file that `film` had before its frames shifted.

        ELAN files and shots.csv contain the file's fingerprint. Other lists can only name the file,
        in their text or in their own name.
        """
        previous_files = self.get_previous_files(film.index.fingerprint)
        # A larger file is a film whose chapters are imported.
        if not previous_files or path.stat().st_size > MAX_TIMELINE_SIZE_MB * 1e6:
            return
        text = unquote(f"{path.name}\n{path.read_text('utf-8', 'replace')}")
        if film.index.fingerprint in text:
            return
        matching_files = [
            file for fingerprint, file in previous_files.items() if fingerprint in text
        ]
        if not matching_files and not _contains_file_name(text, film.name):
            matching_files = [
                file for file in previous_files.values() if _contains_file_name(text, file.name)
            ]
        for file in matching_files:
            if file.is_shifted:
                raise ErrantError(
                    f"“{path.name}” was exported before you relinked {file.name} to a transfer "
                    "with other frame numbers or times, so it would put notes and cuts on the "
                    "wrong pictures. Nothing was imported. If it holds new work, relink the film "
                    f"to the old {file.name}, import it, and relink again."
                )

    def add_relink(
        self, old_fingerprint: str, new_fingerprint: str, old_file: PreviousFile
    ) -> Self:
        """Return the history in which `old_file` and its predecessors precede the new file."""
        files = {
            fingerprint: file.changed(is_shifted=file.is_shifted or old_file.is_shifted)
            for fingerprint, file in self.get_previous_files(old_fingerprint).items()
        }
        files |= {old_fingerprint: old_file} | self.get_previous_files(new_fingerprint)
        files.pop(new_fingerprint, None)
        return self.changed(previous_files=self.previous_files | {new_fingerprint: files})
