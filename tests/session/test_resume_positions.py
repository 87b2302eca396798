import pytest

from errant_gui.session import resume_positions
from errant_gui.session.playback import Playback
from errant_gui.session.resume_positions import find_resume_position, save_resume_position


def save_frame(project, frame):
    film = project.films[1]
    playback = Playback()
    playback.load_film(film.index, frame)
    save_resume_position(project, film, playback)


@pytest.mark.parametrize(
    ("old_text", "new_text"),
    [('"film_id": 1', '"film_id": 7'), ('"sample_hash": "', '"sample_hash": "0'), ("}", "")],
    ids=["removed film", "replaced film", "corrupt file"],
)
def test_stale_position_is_ignored_and_overwritten(
    project, user_data_directory, old_text, new_text
):
    save_frame(project, 40)
    assert find_resume_position(project).stored_frame == 40
    path = user_data_directory / "positions.json"
    path.write_text(path.read_text().replace(old_text, new_text))
    assert find_resume_position(project) is None
    save_frame(project, 50)
    assert find_resume_position(project).stored_frame == 50


def test_oldest_position_is_evicted(project, monkeypatch):
    monkeypatch.setattr(resume_positions, "MAX_POSITION_COUNT", 2)
    for key in "abac":
        monkeypatch.setattr(resume_positions, "_get_project_key", lambda _, key=key: key)
        save_frame(project, 40)
    assert list(resume_positions._load_positions()) == ["a", "c"]


def test_write_error_is_ignored(project, user_data_directory):
    (user_data_directory / "positions.json").mkdir(parents=True)
    save_frame(project, 40)
    assert find_resume_position(project) is None
