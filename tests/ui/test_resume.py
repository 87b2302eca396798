from dataclasses import replace

from errant_gui.project.project import Project


def test_reopened_project_resumes_at_film_and_frame(
    start_window, analyzed_project_directory, film_path, tmp_path
):
    with Project(analyzed_project_directory) as project:
        project.copy_film_from_project(replace(project.films[1], path=tmp_path / "missing.mp4"))
    driver = start_window()
    session = driver.session

    def reopen_project(path):
        driver.window.close_project()
        driver.open_path(path)
        return session.film.id, session.playback.frame, session.playback.is_playing

    driver.open_and_pause(analyzed_project_directory)
    session.go_to_frame(2, 61)
    assert reopen_project(analyzed_project_directory) == (2, 61, False)
    session.go_to_frame(1, 33)
    assert reopen_project(film_path) == (1, 33, False)
    session.playback.play()
    assert reopen_project(analyzed_project_directory)[2]
