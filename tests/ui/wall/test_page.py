import re

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMessageBox

import errant_gui as api
from errant_gui.core.errors import ErrantError
from errant_gui.installation.drawing.patterns import AlignmentPattern
from errant_gui.installation.player.config import create_player_config, resolve_venue
from errant_gui.installation.player.event_log import get_player_log_path
from errant_gui.installation.player.supervisor import PlayerSupervisor
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.control_points import AlignmentTool
from errant_gui.installation.venue.model import RoomLayout, Venue
from errant_gui.installation.venue.screen_assignment import ScreenIdentity
from errant_gui.project.project import Project
from errant_gui.ui.player import screens
from errant_gui.ui.wall.commands import get_player_launcher
from errant_gui.ui.wall.dialogs import PresetDialog, SheetDialog
from tests.installation.venue.corners import move_corner
from tests.ui.conftest import qimage_to_array


@pytest.fixture
def page(window_driver):
    window_driver.press_keys("Ctrl+9", "Space")
    return window_driver.window.central_widget.current_page


def enter_field_value(user, page, name, text):
    editor = page.venue_panel.get_field(name).findChild(QLineEdit)
    editor.setFocus()
    editor.selectAll()
    user.type_text(f"{text}\r")


def grab_wall_image(page, side):
    image_rect = page.wall_view.elevation.get_image_rect(side).toRect()
    return qimage_to_array(page.wall_view.grab(image_rect).toImage())


def count_tiles(page):
    return [len(scene.panels) for scene in page._get_output_scenes()[0]]


def test_wall_shows_programme_and_swaps_channels(window_driver, page):
    page.position_slider.setValue(20)
    window_driver.wait_until(lambda: count_tiles(page) == [4, 1])
    window_driver.wait_until(lambda: (grab_wall_image(page, 0)[..., 0] > 90).sum() > 50)
    image_rect = page.wall_view.elevation.get_image_rect(0)
    assert image_rect.width() / page.wall_view.elevation.scale.pixels_per_meter == pytest.approx(
        3.5
    )
    page.venue_panel.get_field("gap").spin_box.setFocus()
    window_driver.press_keys("Tab", "Tab", "Space")
    window_driver.wait_until(lambda: count_tiles(page) == [1, 4])


def test_venue_edits_update_metrics_and_are_saved_and_undoable(
    window_driver, page, analyzed_project_directory
):
    assert [value_label.text() for value_label in page.metrics_panel.value_labels] == [
        "5.41 m",
        "3.50 × 1.97 m",
        "1.8 mm",
        "2.61 m",
        "131 cd/m²",
        "2.93 m",
    ]
    enter_field_value(window_driver, page, "wall_width", "6,5")
    enter_field_value(window_driver, page, "lumens", "1,000")
    assert resolve_venue(analyzed_project_directory) == Venue(wall_width=6.5, lumens=1000)
    assert "too dim" in page.warnings_label.text()
    enter_field_value(window_driver, page, "hours", "10-6")
    assert "by day or by night" in page.venue_panel.error_label.text()
    page.wall_view.setFocus()
    window_driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert resolve_venue(analyzed_project_directory) == Venue()
    assert not page.warnings_label.isVisible()


def test_corner_edits_are_saved_and_overlap_blends_evenly(
    window_driver, page, analyzed_project_directory
):
    page.content_selector.set_value(AlignmentPattern.WHITE)
    page.content_selector.edited.emit()
    corner_point = page.wall_view.elevation.get_corner_points(1)[0]
    window_driver.drag_mouse(
        page.wall_view,
        (corner_point.x() + 4, corner_point.y() + 4),
        (corner_point.x() + 64, corner_point.y() + 44),
    )
    left, right = resolve_venue(analyzed_project_directory).corners
    assert left == Venue().corners[0]
    assert right[0][0] * page.wall_view.elevation.get_image_rect(1).width() == pytest.approx(
        60, abs=1
    )
    assert grab_wall_image(page, 1)[20, 20].max() == 0
    window_driver.press_keys("Tab", "Shift+Down")
    assert resolve_venue(analyzed_project_directory).corners[1][1] == pytest.approx(
        (1, 10 / 1080), abs=1e-6
    )

    window_driver.window.editor.set_document("Overlap", Venue(gap=-1.0))
    page.content_selector.set_value(AlignmentPattern.SIDES)
    page.content_selector.edited.emit()
    left, right = (qimage_to_array(image)[20, 3:-3] / 255 for image in page.wall_view.images)
    linear_light = np.vstack([left, right]) ** 2.2
    # Across the overlap, the weights of the two sides' colors must sum to 1.
    weights = np.linalg.lstsq(linear_light[[0, -1]].T, linear_light.T)[0]
    assert np.abs(weights.sum(axis=0) - 1).max() < 0.08
    assert (np.abs(weights[0] - 0.5) < 0.1).any()


def test_operator_sets_up_mismatched_corner_room(window_driver, page, analyzed_project_directory):
    panel = page.venue_panel

    def select_option(field, value):
        field.set_value(value)
        field.edited.emit()

    select_option(page.content_selector, AlignmentPattern.WHITE)
    select_option(panel.get_field("layout"), RoomLayout.CORNER)
    enter_field_value(window_driver, page, "gain", "1.2-1.9")
    panel.output_tabs.setCurrentIndex(2)
    enter_field_value(window_driver, page, "throw_ratio", "1.2-1.9")
    enter_field_value(window_driver, page, "distance", "4")
    venue = resolve_venue(analyzed_project_directory)
    assert venue.gain == 1
    assert [output.throw_ratio_text for output in venue.outputs] == ["1.5", "1.2–1.9"]
    assert [output.wall for output in venue.outputs] == [0, 1]
    assert page.warnings_label.text().startswith("Right: The zoom cannot reach from 4.00 m")

    select_option(page.tool_selector, AlignmentTool.MASKS)
    page.add_mask_button.click()
    left, right = (qimage_to_array(image) for image in page.wall_view.images)
    assert right[-5, right.shape[1] // 2].max() == 0
    assert left.min() == right[5].min() == 255

    select_option(page.tool_selector, AlignmentTool.MESH)
    image_rect = page.wall_view.elevation.get_image_rect(0)
    x, y = image_rect.center().x(), image_rect.top()
    window_driver.drag_mouse(page.wall_view, (x, y), (x, y + 8))
    left = qimage_to_array(page.wall_view.images[0])
    assert left[4, left.shape[1] // 2].max() == 0
    assert left[4, 4].min() == 255
    window_driver.press_keys("R")
    assert resolve_venue(analyzed_project_directory).alignments[0].mesh == ()


def test_saved_preset_can_be_selected(window_driver, page, analyzed_project_directory):
    enter_field_value(window_driver, page, "wall_width", "9")
    assert page.venue_panel.preset_selector.currentText() == "Original installation (edited)"
    window_driver.click_widget(page.venue_panel.save_button)
    dialog = window_driver.window.findChild(PresetDialog)
    dialog.name_edit.setText("<b>Hall & 廳")
    dialog.button_box.accepted.emit()
    expected_venue = Venue(name="<b>Hall & 廳", wall_width=9)
    assert (
        storage.load_preset(expected_venue.name)
        == resolve_venue(analyzed_project_directory)
        == expected_venue
    )
    for index, venue in enumerate([Venue(), expected_venue]):
        page.venue_panel.preset_selector.activated.emit(index)
        assert resolve_venue(analyzed_project_directory) == venue


def test_sheet_is_exported_from_dialog_and_api(
    window_driver, analyzed_project_directory, tmp_path, monkeypatch
):
    output_path = tmp_path / "sheet.pdf"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(output_path), ""))
    window_driver.press_keys("Ctrl+P")
    dialog = window_driver.window.findChild(SheetDialog)
    dialog.open_checkbox.setChecked(False)
    dialog.button_box.accepted.emit()
    window_driver.wait_until(output_path.exists)
    assert len(re.findall(rb"/Type /Page\b", output_path.read_bytes())) == 1
    with pytest.raises(ErrantError, match="exists"):
        api.installation_sheet(analyzed_project_directory, output_path)
    metrics = api.installation_sheet(
        None, output_path, venue=Venue(lumens=100), paper="letter", force=True
    )
    assert metrics.warnings
    assert re.search(rb"/MediaBox \[0 0 612(\.0+)? 792", output_path.read_bytes())


def test_present_command_starts_and_stops_player(
    window_driver, analyzed_project_directory, monkeypatch
):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")
    window_driver.window.editor.set_document("Small", Venue(width=64, height=1080))
    window_driver.press_keys("F5")
    window_driver.wait_until(
        lambda: (
            get_player_log_path().exists()
            and "in a window" in get_player_log_path().read_text("utf-8")
        )
    )
    assert not window_driver.window.close()
    window_driver.window.findChild(QMessageBox).reject()
    window_driver.window.command_actions["present"].trigger()
    window_driver.wait_until(
        lambda: not get_player_launcher(window_driver.window.context).is_running
    )
    assert get_player_log_path().read_text("utf-8").endswith("Stopped.\n")
    assert "Restarting" not in get_player_log_path().read_text("utf-8")


def test_read_only_project_is_presented_with_locally_saved_alignments(
    start_window, analyzed_project_directory, monkeypatch
):
    aligned_venue = move_corner(Venue(), 0, 0, 9, 9)
    started_venues = []
    storage.save_alignments(
        create_player_config([analyzed_project_directory]).alignment_key, aligned_venue
    )
    monkeypatch.setattr(
        PlayerSupervisor, "run", lambda self: started_venues.append(self._config.venue)
    )
    user = start_window()
    user.session.attach_project(Project(analyzed_project_directory, writable=False))
    get_player_launcher(user.window.context).toggle_player()
    user.wait_until(lambda: started_venues)
    assert (
        started_venues
        == [aligned_venue]
        == [create_player_config([analyzed_project_directory]).venue]
    )


def test_both_sides_can_share_one_screen(page, monkeypatch):
    connected_screens = [ScreenIdentity(name="Laptop"), ScreenIdentity(name="Splitter")]
    monkeypatch.setattr(screens, "get_connected_screens", lambda: connected_screens)
    monkeypatch.setattr(screens, "get_screen_identity", lambda screen: screen)
    monkeypatch.setattr(
        screens,
        "resolve_assignment",
        lambda *_: storage.screen_assignment_file.read().resolve(connected_screens),
    )
    page.venue_panel.refresh_screens()
    left_selector = page.venue_panel.screen_selectors.fields[0].combo_box
    for option, expected_indices in ("Same as the right", (1, 1)), ("Let Errant choose", (0, 1)):
        left_selector.activated.emit(left_selector.findText(option))
        assert screens.resolve_assignment().find_indices(connected_screens) == expected_indices
