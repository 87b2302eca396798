"""Selecting and merging sub-dictionaries, and upgrading the analysis, in the window."""

import csv

import errant_gui


def trigger_menu_item(menu, *texts):
    for text in texts:
        action = next(action for action in menu.actions() if action.text().startswith(text))
        menu = action.menu()
    action.trigger()


def test_selection_jumps_to_the_peak_and_marks_the_region(window_driver):
    session = window_driver.session
    row = window_driver.window.sub_dictionary_panel.rows[0]
    assert row.sub_dictionary.title == "Downward on the left"
    window_driver.click_widget(row, 90, 8)
    assert session.playback.frame == row.sub_dictionary.peak_frame != 40
    peak_text, _ = window_driver.window.timeline.activation_plot.get_peak_label()
    assert peak_text.endswith("widths/s")
    rect = window_driver.scene_panels[0].rect
    ribbons = window_driver.window.central_widget.scene_result.scene.ribbons
    marked_xs = [x for x, y in ribbons[:, :2] if rect.contains(x, y)]
    assert max(marked_xs) < rect.x + 0.6 * rect.width
    window_driver.press_keys("Esc")
    window_driver.grab_canvas()
    ribbons = window_driver.window.central_widget.scene_result.scene.ribbons
    assert not any(rect.contains(x, y) for x, y in ribbons[:, :2])


def test_merge_reaches_canvas_api_and_tables_and_can_be_split_and_undone(window_driver, tmp_path):
    directory = window_driver.session.project.directory
    panel = window_driver.window.sub_dictionary_panel
    trigger_menu_item(panel.rows[0].create_menu(), "Merge With", "2")
    assert len(window_driver.scene_panels) == 2
    assert errant_gui.load(directory)[0].decomposition.parts == 1
    errant_gui.export_tables(directory, tmp_path / "tables")
    with (tmp_path / "tables/sub_dictionaries.csv").open(encoding="utf-8-sig") as file:
        assert [row["merged_count"] for row in csv.DictReader(file) if row["shot"] == "1"] == ["2"]
    trigger_menu_item(panel.rows[0].create_menu(), "Split Again")
    assert len(panel.motions) == 2
    window_driver.press_keys("Ctrl+Z")
    assert len(panel.motions) == 1
    window_driver.press_keys("Ctrl+Z")
    assert len(panel.motions) == 2


def test_unassigned_name_is_listed_and_can_be_moved(window_driver):
    window, session = window_driver.window, window_driver.session
    panel = window.sub_dictionary_panel
    window.editor.edit_sub_dictionary("Rename", panel.motions[0], name="落")
    moved_override = session.film.edits.parts[0].changed(anchor=60)
    window.editor.set_film_edits(
        "Move", session.film, session.film.edits.changed(parts=[moved_override])
    )
    window.command_actions["next_flagged_name"].trigger()
    assert [row.label.text for row in panel.unassigned_rows] == ["No motion matches “落”"]
    trigger_menu_item(panel.unassigned_rows[0].create_menu(), "Move the Name To", "1")
    assert (panel.motions[0].title, panel.unassigned_rows) == ("落", [])


def test_upgrade_banner_follows_the_settings_through_undo(window_driver):
    window, session = window_driver.window, window_driver.session
    banner = window.upgrade_banner
    current_settings = session.project.settings
    session.analysis.pause()
    assert not banner.isVisible()
    window.command_actions["revert_analysis"].trigger()
    assert banner.isVisible()
    banner.upgrade_button.click()
    assert (session.project.settings, banner.isVisible()) == (current_settings, False)
    window_driver.press_keys("Ctrl+Z")
    assert banner.isVisible()
    banner.dismiss_button.click()
    assert not banner.isVisible()
    assert window.command_actions["upgrade_analysis"].isEnabled()
