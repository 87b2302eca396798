import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from errant_gui.core.settings import CameraMotionMode
from errant_gui.corpus.film_bands import DIRECTION_BANDS, FilmMetric
from errant_gui.project.project import Project
from errant_gui.render.view_state import PageKind
from errant_gui.session.scene_worker import SceneWorker
from errant_gui.ui.comparison.motion_dialog import MotionDialog
from errant_gui.ui.comparison.rows import ROW_GAP
from tests.ui.conftest import qimage_to_array
from tests.ui.pixel_helpers import compute_color_mask


@pytest.fixture
def two_film_project(analyzed_project_directory):
    with Project(analyzed_project_directory) as project:
        project.copy_film_from_project(project.films[1])
        shared_settings = project.settings.shared.changed(factors=3)
        project.set_settings(project.settings.changed(shared=shared_settings))


def get_plot_rect(film_list, metric, film_index=0):
    row = next(
        candidate
        for candidate in film_list.rows
        if candidate.kind is metric and candidate.track is film_list.tracks[film_index]
    )
    return film_list.get_row_rect(row)


def find_frames_with_factor_color(film_list, factor):
    """Return the frames of the first film at which the plot shows the color of `factor`."""
    image = qimage_to_array(
        film_list.viewport().grab(get_plot_rect(film_list, FilmMetric.ACTIVATIONS)).toImage()
    )
    return (
        np.flatnonzero(compute_color_mask(image, factor.number - 1).sum(axis=0) > 3)
        / image.shape[1]
        * 90
    )


def test_films_page_plots_each_film_and_handles_seek_solo_and_zoom(two_film_project, window_driver):
    window_driver.press_keys("Ctrl+7")
    assert window_driver.window.height() == 720
    page = window_driver.window.central_widget.current_page
    film_list = page.film_list
    session = window_driver.session
    window_driver.wait_until(
        lambda: len(film_list.tracks) == 2 and all(track.plots for track in film_list.tracks)
    )
    pan_factor = next(
        factor
        for factor in film_list.tracks[0].plots.series.factors
        if factor.title.startswith("Right")
    )
    np.testing.assert_allclose(
        find_frames_with_factor_color(film_list, pan_factor)[[0, -1]], [48, 72], atol=1.5
    )

    direction_image = qimage_to_array(
        film_list.viewport().grab(get_plot_rect(film_list, FilmMetric.DIRECTION)).toImage()
    )
    pan_column = direction_image[:-ROW_GAP, direction_image.shape[1] * 60 // 90]
    right_band = next(band for band in DIRECTION_BANDS if band.name == "right")
    assert (pan_column == QColor(right_band.color).getRgb()[:3]).all(axis=1).mean() > 0.8

    for metric_index, metric in enumerate(FilmMetric):
        rect = get_plot_rect(film_list, metric, metric_index % 2)
        frame = 7 + 15 * metric_index
        window_driver.click_widget(
            film_list.viewport(), rect.x() + (frame + 0.5) / 90 * rect.width(), rect.center().y()
        )
        assert (session.film.id, session.playback.frame) == (1 + metric_index % 2, frame)
    frame_preview = page.sidebar.frame_preview
    window_driver.wait_until(
        lambda: frame_preview.scene_result and frame_preview.scene_result.request.position == 67
    )
    window_driver.wait_until(lambda: len(frame_preview.scene_result.scene.ribbons))
    assert compute_color_mask(
        qimage_to_array(frame_preview.scene_view.gl_widget.grabFramebuffer()), pan_factor.number - 1
    ).any()

    window_driver.press_keys(str(pan_factor.number % 3 + 1))
    assert not len(find_frames_with_factor_color(film_list, pan_factor))
    window_driver.press_keys("Esc", "=")
    assert 67 in page.get_visible_frames(session.film)
    assert len(page.get_visible_frames(session.film)) < 50
    window_driver.press_keys("PgDown", "Return")
    assert (session.film.id, session.playback.frame, session.view.page) == (2, 67, None)
    assert session.shot_analysis is session.analysis.get_unshared_analysis(
        session.film, session.shot
    )

    window_driver.go_to_frame(20)
    window_driver.press_keys("S")
    session.show_view(PageKind.FILMS)
    window_driver.wait_until(
        lambda: film_list.tracks[1].plots.series.dictionary.pair_count == 87 + 86
    )


def test_small_dictionary_change_reuses_series_of_other_films(two_film_project, window_driver):
    window_driver.press_keys("Ctrl+7")
    worker = window_driver.session.analysis.shared_dictionary_worker
    window_driver.wait_until(lambda: len(worker.get_film_series()) == 2)
    original_series = worker.get_film_series()[2]
    # The Enter key must go to the timecode field, not to the film list.
    window_driver.go_to_frame(60)
    window_driver.press_keys("S")
    window_driver.wait_until(
        lambda: worker.get_film_series()[2].dictionary.key != original_series.dictionary.key
    )
    window_driver.wait_until(lambda: np.isnan(worker.get_film_series()[1].speed[59]))
    assert worker.get_film_series()[2].activations is original_series.activations


def test_frame_preview_shows_image_while_kernels_load(window_driver, monkeypatch):
    monkeypatch.setattr(SceneWorker, "_load_scene_builder", lambda *_: None)
    window_driver.press_keys("Ctrl+7")
    scene_view = window_driver.window.central_widget.current_page.sidebar.frame_preview.scene_view
    window_driver.wait_until(lambda: scene_view.scene.panels)
    assert qimage_to_array(scene_view.gl_widget.grabFramebuffer()).mean() > 40


def test_shared_dictionary_applies_to_all_films_and_can_be_undone(two_film_project, window_driver):
    session = window_driver.session
    unshared_analysis = window_driver.session.shot_analysis
    window_driver.press_keys("Ctrl+D")
    window_driver.wait_until(
        lambda: session.shot_analysis and session.shot_analysis.sub_dictionaries[0].owner
    )
    pan_factor = next(
        sub_dictionary
        for sub_dictionary in session.shot_analysis.sub_dictionaries
        if sub_dictionary.title.startswith("Right")
    )
    window_driver.window.editor.edit_sub_dictionary("Change Colour", pan_factor, colour="#ff00ff")
    session.go_to_frame(2, 70)
    window_driver.wait_until(
        lambda: (
            session.shot_analysis
            and session.shot_analysis.sub_dictionaries[pan_factor.number - 1].color
        )
    )
    assert len(window_driver.scene_panels) == 4
    assert compute_color_mask(window_driver.grab_canvas(), "#ff00ff").sum() > 200
    window_driver.press_keys("Ctrl+Z", "Ctrl+Z")
    session.go_to_frame(1, 40)
    assert session.shot_analysis is unshared_analysis


def test_mask_and_camera_settings_change_shot_decomposition(window_driver):
    session = window_driver.session
    window_driver.press_keys("Ctrl+Shift+M")
    dialog = window_driver.window.findChild(MotionDialog)
    mask_editor = dialog.mask_editor
    window_driver.wait_until(lambda: mask_editor.flow is not None)
    rect = mask_editor.image_rect.toRect()
    QTest.mousePress(mask_editor, Qt.MouseButton.LeftButton, pos=rect.topLeft())
    QTest.mouseMove(mask_editor, QPoint(rect.center().x(), rect.bottom()))
    QTest.mouseRelease(mask_editor, Qt.MouseButton.LeftButton)
    assert not mask_editor.flow[:, :16].any()
    QTest.keyClick(mask_editor, Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    np.testing.assert_allclose(mask_editor.masks, [(0, 0, 0.51, 1)], atol=0.005)
    QTest.keyClick(mask_editor, Qt.Key.Key_Return)
    window_driver.wait_until(
        lambda: (
            [sub_dictionary.title for sub_dictionary in session.shot_analysis.sub_dictionaries]
            == ["Upward on the right"]
        )
    )

    window_driver.window.editor.undo()
    assert len(session.shot_analysis.sub_dictionaries) == 2
    session.playback.seek(60)
    original_mean_norm = session.shot_analysis.decomposition.norms.mean()
    window_driver.window.editor.set_motion_settings(
        1, session.film.edits.motion.changed(camera=CameraMotionMode.REMOVE)
    )
    window_driver.wait_until(
        lambda: session.shot_analysis.decomposition.norms.mean() < 0.05 * original_mean_norm
    )
