"""The size limit of `recent.json`."""

import json

from errant_gui.session import recent_projects


def test_oldest_entries_are_dropped_at_size_limit(project, user_data_directory, monkeypatch):
    path = user_data_directory / "recent.json"
    path.parent.mkdir(exist_ok=True)
    entries = [{"folder": f"{index}", "title": "", "fingerprints": []} for index in range(30)]
    path.write_text(json.dumps(entries))
    max_bytes = path.stat().st_size
    monkeypatch.setattr(recent_projects, "MAX_USER_DATA_BYTES", max_bytes)
    recent_projects.add_recent_project(project)
    directories = [entry["folder"] for entry in json.loads(path.read_bytes())]
    assert directories[:3] == [str(project.directory), "0", "1"]
    assert path.stat().st_size <= max_bytes


def test_file_above_size_limit_is_not_read(project, monkeypatch):
    recent_projects.add_recent_project(project)
    assert len(recent_projects.list_recent_projects()) == 1
    monkeypatch.setattr(recent_projects, "MAX_USER_DATA_BYTES", 50)
    assert recent_projects.list_recent_projects() == []
