import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

from errant_gui.project.project import Project
from errant_gui.ui import central_widget
from errant_gui.ui.common import opengl
from tests.support import synthetic_films
from tests.support.transfers import generate_frames, write_film
from tests.ui.pixel_helpers import compute_color_mask


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(None, "was not found"), (b"", "empty"), (b"<html>" * 99, "not a video")],
)
def test_invalid_file_shows_error_and_keeps_current_film(
    window_driver, tmp_path, content, expected_message
):
    path = tmp_path / "bad.mp4"
    if content is not None:
        path.write_bytes(content)
    window_driver.window.open_paths([path])
    window_driver.wait_until(lambda: window_driver.window.message_boxes.error_box)
    assert expected_message in window_driver.window.message_boxes.error_box.text()
    assert (len(window_driver.session.project.films), window_driver.session.playback.frame) == (
        1,
        40,
    )


def test_locked_project_shows_error(start_window, project):
    window_driver = start_window()
    window_driver.window.open_paths([project.directory])
    window_driver.wait_until(lambda: window_driver.window.message_boxes.error_box)
    assert "another Errant" in window_driver.window.message_boxes.error_box.text()


def test_relink_refuses_unrelated_film_and_accepts_original(
    start_window, film_path, analyzed_project_directory, tmp_path
):
    with Project(analyzed_project_directory) as project:
        project.save_film(replace(project.films[1], path=tmp_path / "gone.mp4"))
    window_driver = start_window()
    window_driver.window.open_paths([analyzed_project_directory])
    window_driver.wait_until(window_driver.window.central_widget.relink_button.isVisible)
    write_film(tmp_path / "other.mp4", generate_frames(seed=7)[:30])
    window_driver.window.file_operations.relink_film(
        window_driver.session.film, tmp_path / "other.mp4"
    )
    window_driver.wait_until(lambda: window_driver.window.message_boxes.error_box)
    assert "not show the same pictures" in window_driver.window.message_boxes.error_box.text()
    window_driver.window.file_operations.relink_film(window_driver.session.film, film_path)
    window_driver.session.playback.seek(40)
    window_driver.wait_until(
        lambda: not window_driver.window.central_widget.relink_button.isVisible()
    )
    assert compute_color_mask(window_driver.grab_canvas(), 0).sum() > 300


def test_corrupt_decomposition_is_recomputed_with_notification(
    start_window, analyzed_project_directory
):
    next(analyzed_project_directory.rglob("0-48.npz")).write_bytes(b"PK\3\4")
    window_driver = start_window()
    window_driver.open_and_pause(analyzed_project_directory)
    window_driver.go_to_frame(40)
    window_driver.wait_until(lambda: window_driver.session.shot_analysis)
    assert "damaged" in window_driver.window.status_bar.notification_label.text


def test_cancel_stops_workers_and_resume_completes_analysis(
    start_window, analyzed_project_directory, reference_project_directory
):
    def list_worker_processes():
        children = set(psutil.Process().children()) - preexisting_children
        workers = []
        for process in children:
            with suppress(psutil.NoSuchProcess):  # It has just exited.
                if "popen_loky" in str(process.cmdline()):
                    workers.append(process)
        return workers

    preexisting_children = set(psutil.Process().children())
    shutil.rmtree(analyzed_project_directory / "arrays")
    window_driver = start_window()
    window_driver.window.open_paths([analyzed_project_directory])
    status_bar = window_driver.window.status_bar
    window_driver.wait_until(lambda: status_bar.buttons["cancel"].isVisible())
    assert list_worker_processes()
    window_driver.click_widget(status_bar.buttons["cancel"])
    window_driver.wait_until(lambda: "paused" in status_bar.activity_label.text)
    window_driver.wait_until(lambda: not list_worker_processes())
    window_driver.click_widget(status_bar.buttons["resume"])
    window_driver.wait_until(lambda: status_bar.activity_label.text == "All shots are analysed")
    assert synthetic_films.hash_project_results(
        analyzed_project_directory
    ) == synthetic_films.hash_project_results(reference_project_directory)


NO_OPENGL_SCRIPT = """
import sys
from pathlib import Path
from errant_gui.ui.common.application import get_application
application = get_application()
from errant_gui.ui.main_window import MainWindow
from errant_gui.ui.window_builder import build_panels
window = MainWindow()
build_panels(window)
window.show()
window.open_paths([Path(sys.argv[1])])
while not (window.session.shot_analysis and window.central_widget.message_label.isVisible()):
    application.processEvents()
print(window.central_widget.message_label.text())
window.close()
"""


@pytest.mark.skipif(os.environ.get("QT_QPA_PLATFORM") != "xcb", reason="needs X11")
def test_window_without_opengl_shows_message_and_loads_analysis(analyzed_project_directory):
    environment = os.environ | {"QT_XCB_GL_INTEGRATION": "none"}
    output = subprocess.check_output(
        [sys.executable, "-c", NO_OPENGL_SCRIPT, analyzed_project_directory], env=environment
    )
    assert output.decode().strip() == central_widget.NO_OPENGL_MESSAGE


@pytest.fixture
def simulated_gpu(monkeypatch):
    """Make the window use `QOpenGLWidget`, as it does with a GPU."""
    monkeypatch.setattr(opengl, "is_software_renderer", lambda _: False)


def test_canvas_renders_on_opengl_2_1_under_mesa(simulated_gpu, window_driver):
    from vispy.gloo import gl

    window_driver.grab_canvas()
    window_driver.window.central_widget.canvas.gl_widget.makeCurrent()
    version = gl.glGetParameter(gl.GL_VERSION)
    if "Mesa" not in version:
        pytest.skip("only Mesa can be limited to OpenGL 2.1")
    assert version.startswith("2.1")
    assert np.any(compute_color_mask(window_driver.grab_canvas(), 0))
