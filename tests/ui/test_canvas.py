from contextlib import suppress

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDropEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QColorDialog

from errant_gui.media.writer import write_video
from errant_gui.project.project import Project
from errant_gui.render.view_state import CanvasMode, PageKind
from errant_gui.session import demo_film
from errant_gui.ui.canvas_commands import MAX_ZOOM
from tests.ui.conftest import qimage_to_array
from tests.ui.pixel_helpers import compute_color_mask, crop_pixels


def test_dropped_film_is_analyzed_into_one_tile_per_motion(start_window, film_path):
    window_driver = start_window()
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(film_path)])
    event_flags = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window_driver.window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime_data, *event_flags)
    )
    window_driver.wait_until(lambda: window_driver.session.playback.position > 0)
    window_driver.wait_until(
        lambda: window_driver.window.status_bar.activity_label.text == "All shots are analysed"
    )
    window_driver.press_keys("K")
    window_driver.go_to_frame(40)
    image = window_driver.grab_canvas()
    source_tile, first_tile, second_tile = (
        crop_pixels(image, panel.rect) for panel in window_driver.scene_panels
    )
    center_column = first_tile.shape[1] // 2
    assert (
        compute_color_mask(first_tile, 0)[:, :center_column].sum()
        > 300 + 5 * compute_color_mask(first_tile, 0)[:, center_column:].sum()
    )
    assert (
        compute_color_mask(second_tile, 1)[:, center_column:].sum()
        > 300 + 5 * compute_color_mask(second_tile, 1)[:, :center_column].sum()
    )
    np.testing.assert_allclose(source_tile.mean(axis=(0, 1)), (150, 110, 90), atol=12)
    assert (
        compute_color_mask(
            qimage_to_array(window_driver.window.timeline.activation_plot.grab().toImage()), 1
        ).sum()
        > 50
    )


def test_seeking_and_stepping_render_identical_image(window_driver):
    image_after_seek = window_driver.grab_canvas()
    window_driver.go_to_frame(30)
    assert not np.array_equal(window_driver.grab_canvas(), image_after_seek)
    for _ in range(10):
        window_driver.press_keys("Right")
        image_after_steps = window_driver.grab_canvas()
    np.testing.assert_array_equal(image_after_steps, image_after_seek)


def test_solo_hide_and_recolor_change_visible_colors(window_driver):
    def detect_colors():
        image = window_driver.grab_canvas()
        return [compute_color_mask(image, color).sum() > 500 for color in (0, 1, "#ff00ff")]

    window_driver.press_keys("Ctrl+2")
    assert detect_colors() == [True, True, False]
    window_driver.press_keys("2")
    assert detect_colors() == [False, True, False]
    window_driver.press_keys("2")
    window_driver.click_widget(window_driver.window.sub_dictionary_panel.rows[1].visibility_button)
    assert detect_colors() == [True, False, False]
    window_driver.click_widget(window_driver.window.sub_dictionary_panel.rows[0].color_button)
    dialog = window_driver.window.findChild(QColorDialog)
    dialog.setCurrentColor(QColor("#ff00ff"))
    dialog.accept()
    assert detect_colors() == [False, False, True]


def test_click_enlarges_tile_and_escape_restores_grid(window_driver):
    rect = window_driver.scene_panels[2].rect
    window_driver.click_widget(
        window_driver.window.central_widget.canvas.gl_widget, rect.x + 20, rect.y + 20
    )
    (panel,) = window_driver.scene_panels
    assert (panel.layer, panel.rect.width > 1.5 * rect.width) == (1, True)
    window_driver.press_keys("Esc")
    assert len(window_driver.scene_panels) == 3


def test_two_channel_view_draws_both_motions_in_right_half(window_driver):
    window_driver.press_keys("Ctrl+3")
    image = window_driver.grab_canvas()
    reconstruction_rect = window_driver.scene_panels[-1].rect
    assert reconstruction_rect.x > image.shape[1] / 2
    left, right = np.array_split(
        crop_pixels(image, reconstruction_rect).min(axis=-1) > 100, 2, axis=1
    )
    assert min(left.sum(), right.sum()) > 300


def test_zoom_keeps_point_under_pointer_fixed(window_driver):
    window_driver.press_keys("Ctrl+2")
    rect_before = window_driver.scene_panels[0].rect
    pointer_position = QPointF(250, 180)
    event_flags = (
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
    )
    wheel_event = QWheelEvent(
        pointer_position, pointer_position, QPoint(), QPoint(0, 480), *event_flags, False
    )
    QApplication.sendEvent(window_driver.window.central_widget.canvas.gl_widget, wheel_event)
    rect_after = window_driver.scene_panels[0].rect
    assert rect_after.width > 1.9 * rect_before.width
    assert (
        abs((250 - rect_before.x) / rect_before.width - (250 - rect_after.x) / rect_after.width)
        < 1e-3
    )


def test_keyboard_zooms_and_pans_overlay_within_image(window_driver):
    session = window_driver.session
    window_driver.press_keys("Ctrl+=", "Ctrl+=", "Alt+Right")
    assert session.view.mode is CanvasMode.OVERLAY
    assert (session.view.zoom, *session.view.center) == pytest.approx((2, 0.5625, 0.5), abs=1e-5)
    window_driver.press_keys(*["Alt+Up"] * 6)
    assert session.view.center == pytest.approx((0.5625, 0.25), abs=1e-5)
    window_driver.press_keys("Ctrl+-", "Ctrl+-")
    assert (session.view.zoom, session.view.center) == (1, (0.5, 0.5))
    window_driver.press_keys(*["Ctrl+="] * 10)
    assert session.view.zoom == MAX_ZOOM
    window_driver.press_keys("Ctrl+0")
    assert (session.view.zoom, session.playback.frame) == (1, 40)


def test_style_settings_change_image_and_are_saved(window_driver):
    window_driver.press_keys("Ctrl+2")
    form = window_driver.window.style_panel.form
    form.get_slider_field("magnify").slider.setValue(1)
    pixel_counts = [compute_color_mask(window_driver.grab_canvas(), 1).sum()]
    for name, slider_value in (("density", 100), ("trail", 30), ("width", 40)):
        form.get_slider_field(name).slider.setValue(slider_value)
        pixel_counts.append(compute_color_mask(window_driver.grab_canvas(), 1).sum())
    assert pixel_counts == sorted(set(pixel_counts), reverse=True)
    form.get_slider_field("dim").slider.setValue(form.get_slider_field("dim").slider.maximum())
    assert (
        np.median(crop_pixels(window_driver.grab_canvas(), window_driver.scene_panels[0].rect)) == 0
    )
    window_driver.wait_until(
        lambda: window_driver.session.project.settings.look == window_driver.session.view.style
    )


def test_rank_and_sub_dictionary_sliders_trigger_refit(window_driver):
    form = window_driver.window.dictionary_panel.form
    original_error = window_driver.session.shot_analysis.decomposition.error
    form.get_slider_field("rank").slider.setValue(31)
    form.get_slider_field("parts").slider.setValue(29)
    window_driver.wait_until(
        lambda: len(window_driver.session.shot_analysis.sub_dictionaries) == 30
    )
    decomposition = window_driver.session.shot_analysis.decomposition
    assert (
        decomposition.rank,
        decomposition.error < original_error,
        len(window_driver.scene_panels),
    ) == (32, True, 31)
    assert window_driver.window.dictionary_panel.error_label.text() == f"{decomposition.error:.1%}"


def test_transport_shortcuts_seek_mark_and_loop(window_driver):
    playback = window_driver.session.playback
    visited_frames = []
    for key in ("Left", "Down", "Down", "Right", "Up", "Up", "Home"):
        window_driver.press_keys(key)
        visited_frames.append(playback.frame)
    assert visited_frames == [39, 48, 72, 73, 72, 48, 0]
    window_driver.press_keys("0")
    window_driver.type_text("0:00:02:12\r")
    assert playback.frame == 60
    window_driver.press_keys("I", "Right", "Right", "Right", "O")
    assert playback.marked_range == range(60, 64)
    positions = []
    playback.position_changed.connect(lambda: positions.append(playback.position))
    window_driver.press_keys("X", "R", "L", "L")
    window_driver.wait_until(lambda: any(np.diff(positions) < 0))
    assert 48 <= min(positions) <= max(positions) < 72


def test_still_shot_shows_status_message(window_driver):
    window_driver.go_to_frame(80)
    assert len(window_driver.scene_panels) == 1
    assert "is still" in window_driver.window.central_widget.status_label.text


def test_floating_dock_keeps_canvas_rendering_and_layout_persists(
    window_driver, start_window, analyzed_project_directory
):
    window_driver.window.dock_manager.docks[1].setFloating(True)
    window_driver.window.dock_manager.docks[0].close()
    window_driver.session.playback.step_frame(-1)
    assert compute_color_mask(window_driver.grab_canvas(), 0).sum() > 300
    window_driver.window.close()
    second_driver = start_window()
    second_driver.window.open_paths([analyzed_project_directory])
    second_driver.wait_until(lambda: second_driver.session.film)
    first_dock, second_dock, *_ = second_driver.window.dock_manager.docks
    assert (first_dock.isVisible(), second_dock.isFloating()) == (False, True)
    second_driver.window.command_actions["reset_layout"].trigger()
    assert (first_dock.isVisible(), second_dock.isFloating()) == (True, False)


def test_demo_film_decomposes_into_three_vortices(start_window, monkeypatch):
    window_driver = start_window()
    window_driver.click_widget(window_driver.window.welcome_screen.buttons["demo"])
    window_driver.wait_until(lambda: window_driver.session.playback.is_playing)
    window_driver.press_keys("K")
    window_driver.session.playback.seek(demo_film.SHOT_FRAME_COUNTS[0] + 100)
    window_driver.wait_until(lambda: window_driver.session.shot_analysis)
    titles = {
        sub_dictionary.title
        for sub_dictionary in window_driver.session.shot_analysis.sub_dictionaries
    }
    assert titles == {
        "Clockwise on the left",
        "Anticlockwise in the centre",
        "Clockwise on the right",
    }


def test_space_activates_tab_focused_button_and_otherwise_plays(window_driver):
    while (
        window_driver.window.focusWidget()
        is not window_driver.window.central_widget.workspace_switcher.children()[2]
    ):
        window_driver.press_keys("Tab")
    window_driver.press_keys("Space")
    assert (window_driver.session.view.workspace, window_driver.session.playback.is_playing) == (
        "Compare",
        False,
    )
    window_driver.press_keys("Space")
    assert window_driver.session.playback.is_playing


def test_tab_focused_combo_box_receives_arrow_keys(window_driver):
    while (
        window_driver.window.focusWidget() is not window_driver.window.transport_bar.speed_combo_box
    ):
        window_driver.press_keys("Tab")
    window_driver.press_keys("Up")
    assert (window_driver.session.playback.speed, window_driver.session.playback.frame) == (0.5, 40)


def test_shift_arrow_keys_switch_film(window_driver, tmp_path):
    write_video(tmp_path / "two.mp4", [np.zeros((36, 64, 3), np.uint8)] * 2, 24)
    window_driver.open_and_pause(tmp_path / "two.mp4")
    window_driver.press_keys("Shift+Down", "Shift+Up")
    assert window_driver.session.film.name == "three shots.mp4"
    window_driver.press_keys("Shift+Up", "Shift+Down")
    assert window_driver.session.film.name == "two.mp4"


def test_escape_leaves_full_screen_after_project_is_closed(window_driver):
    window_driver.press_keys("F", "Ctrl+W")
    assert window_driver.window.isFullScreen()
    window_driver.press_keys("Esc")
    assert not window_driver.window.isFullScreen()


def test_read_only_project_allows_unsaved_style_changes(start_window, analyzed_project_directory):
    window_driver = start_window()
    window_driver.session.attach_project(Project(analyzed_project_directory, writable=False))
    window_driver.window.style_panel.form.get_slider_field("width").slider.setValue(150)
    window_driver.window.style_panel.save_style()
    assert (
        window_driver.session.view.style.width > window_driver.session.project.settings.look.width
    )


def test_closing_project_closes_film_file_in_every_view(window_driver, film_path):
    def is_file_open():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        with suppress(psutil.Error):  # A process may exit meanwhile.
            return any(
                open_file.path == str(film_path)
                for process in processes
                for open_file in process.open_files()
            )
        return True

    session = window_driver.session
    central_widget = window_driver.window.central_widget
    window_driver.grab_canvas()
    assert is_file_open()
    window_driver.press_keys("Ctrl+B")
    session.playback.seek(70)
    window_driver.press_keys("Ctrl+B")
    for page_kind in PageKind:
        session.show_view(page_kind)
        page = central_widget.current_page
        if page_kind is PageKind.FUTURES:
            session.playback.play()  # The page then reads frames without starting its model.
        if page_kind is PageKind.FILMS:
            window_driver.wait_until(lambda page=page: page.sidebar.frame_preview.scene_result)
        elif page_kind is PageKind.WALL:
            window_driver.wait_until(lambda page=page: page._preview)
        elif page_kind not in (PageKind.SHOTS, PageKind.STATISTICS):
            window_driver.wait_until(
                lambda page=page: (
                    (scene := page.get_scene()) and (scene.image is not None or scene.insets)
                )
            )
    window_driver.window.close_project()
    window_driver.wait_until(lambda: not is_file_open())
