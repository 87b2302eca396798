"""The files that no export may replace."""

import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.installation.programme.model import Programme
from errant_gui.project.export_checks import validate_export_path
from errant_gui.project.project import Project
from errant_gui.slowmo.export.source import open_slow_motion_source


def test_forced_export_cannot_replace_programme_audio(analyzed_project_directory, tmp_path):
    audio_path = tmp_path / "score.mp4"
    audio_path.touch()
    with Project(analyzed_project_directory) as project:
        validate_export_path(project, audio_path, [".mp4"], force=True)
        project.set_document(Programme(audio=audio_path))
    with (
        Project(analyzed_project_directory, writable=False) as project,
        pytest.raises(ErrantError, match="which is an input"),
    ):
        validate_export_path(project, audio_path, [".mp4"], force=True)
    film = project.films[1]
    source = open_slow_motion_source(film.path, film.index, project.directory)
    assert audio_path in source.input_paths
