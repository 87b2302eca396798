import av
import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from errant_gui.render.scene import FrameInterpolation, ImagePanel, PanelContent, Rect, Scene
from errant_gui.render.view_state import MAX_EXTRAPOLATED_FRAMES, SlowMotionDisplay
from errant_gui.ui.common.export_dialog import ExportProgressDialog, prompt_output_path
from errant_gui.ui.slow_motion_dialog import SlowMotionDialog
from tests.support import synthetic_films
from tests.ui.conftest import qimage_to_array
from tests.ui.pixel_helpers import crop_pixels


def interpolate_with_torch(first_image, second_image, field, t, is_extrapolating):
    def to_tensor(array):
        return torch.tensor(array, dtype=torch.float32).permute(2, 0, 1)[None]

    size = first_image.shape[:2]
    dx, dy, blend, _ = F.interpolate(to_tensor(field), size, mode="bilinear")[0]
    grid = F.affine_grid(torch.eye(2, 3)[None], (1, 3, *size), align_corners=False)

    def warp_image(image, flow_scale):
        sample_grid = grid + 2 * flow_scale * torch.stack([dx, dy], -1)
        return F.grid_sample(to_tensor(image), sample_grid, "bicubic", "border", False)[0].clamp(
            0, 255
        )

    second_weight = 0 if is_extrapolating else t * blend / (t * blend + (1 - t) * (1 - blend))
    return (
        (
            (1 - second_weight) * warp_image(first_image, -t)
            + second_weight * warp_image(second_image, 1 - t)
        )
        .permute(1, 2, 0)
        .numpy()
    )


@pytest.mark.parametrize(
    ("time", "is_extrapolating"), [(0, False), (0.3, False), (0.94, False), (1, True)]
)
def test_interpolation_shader_matches_torch(window_driver, time, is_extrapolating):
    rng = np.random.default_rng(0)
    canvas = window_driver.window.central_widget.canvas
    height, width, _ = window_driver.grab_canvas().shape
    first_image, second_image = (
        synthetic_films.create_texture(seed, (128, 128, 128))[:200] for seed in (5, 6)
    )
    first_image[60:120, 80:160] = rng.integers(0, 256, (60, 80, 3))
    field = rng.uniform(0, 1, (9, 12, 4)).astype(np.float32)
    field[..., :2] = (field[..., :2] - 0.5) * 0.15
    panel = ImagePanel(Rect(0, 0, 256, 200), content=PanelContent.INTERPOLATED)
    canvas.set_scene(
        Scene(
            (width, height),
            first_image,
            (panel,),
            interpolation=FrameInterpolation(second_image, field, time, is_extrapolating),
        )
    )
    actual = crop_pixels(qimage_to_array(canvas.gl_widget.grabFramebuffer()), panel.rect)
    expected = interpolate_with_torch(first_image, second_image, field, time, is_extrapolating)
    assert np.abs(actual - expected).max() <= 2


def measure_horizontal_shift(user, reference_image):
    """Return the canvas's rightward shift from `reference_image`, in film pixels."""
    green_channels = [
        crop_pixels(image, user.scene_panels[0].rect)[..., 1] / 1.0
        for image in (reference_image, user.grab_canvas())
    ]
    hann_window = cv2.createHanningWindow(green_channels[0].shape[::-1], cv2.CV_64F)
    return (
        cv2.phaseCorrelate(*green_channels, hann_window)[0][0]
        * synthetic_films.FRAME_SIZE[0]
        / green_channels[0].shape[1]
    )


def get_caption_texts(user):
    user.grab_canvas()
    return [caption.text for caption in user.window.central_widget.scene_result.scene.captions]


def test_slow_motion_view_interpolates_wipes_and_extrapolates_pan(window_driver):
    central_widget = window_driver.window.central_widget
    playback = window_driver.session.playback
    window_driver.press_keys("Ctrl+4")
    window_driver.click_widget(central_widget.slow_motion_bar.streaklines_button)
    window_driver.go_to_frame(60)
    window_driver.wait_until(
        lambda: (
            central_widget.scene_result.request.interpolation_interval
            and central_widget.scene_result.request.position == 60
        )
    )
    start_image = window_driver.grab_canvas()
    assert get_caption_texts(window_driver) == ["The film's own frame"]
    for fraction in (0.25, 0.5, 0.75):
        window_driver.press_keys("Right")
        assert playback.position == 60 + fraction
        assert measure_horizontal_shift(window_driver, start_image) == pytest.approx(
            fraction, abs=0.15
        )
    assert get_caption_texts(window_driver) == ["Synthetic frame"]

    window_driver.click_widget(
        central_widget.slow_motion_bar.display_buttons[SlowMotionDisplay.WIPE]
    )
    original_difference, interpolated_difference = np.array_split(
        crop_pixels(
            np.abs(window_driver.grab_canvas() - start_image), window_driver.scene_panels[0].rect
        ),
        2,
        axis=1,
    )
    assert original_difference[:, :-3].max() <= 1 < interpolated_difference.mean()
    window_driver.press_keys("Shift+Left", "Shift+Left")
    assert window_driver.scene_panels[1].visible_x_range == pytest.approx((0, 0.4))
    window_driver.press_keys(*["Shift+Right"] * 13)
    assert (window_driver.session.view.wipe_position, playback.position) == (1, 60.75)

    window_driver.click_widget(
        central_widget.slow_motion_bar.display_buttons[SlowMotionDisplay.FIELDS]
    )
    mean_flow_color = crop_pixels(
        window_driver.grab_canvas(), window_driver.scene_panels[1].rect
    ).mean(axis=(0, 1))
    assert mean_flow_color[0] > 1.8 * mean_flow_color[1]  # Red is rightward.

    window_driver.click_widget(
        central_widget.slow_motion_bar.display_buttons[SlowMotionDisplay.IMAGE]
    )
    window_driver.press_keys("C")
    window_driver.wait_until(
        lambda: window_driver.session.view.extrapolated_frames == MAX_EXTRAPOLATED_FRAMES
    )
    assert measure_horizontal_shift(window_driver, start_image) == pytest.approx(
        MAX_EXTRAPOLATED_FRAMES, rel=0.25
    )
    assert "Synthetic" in get_caption_texts(window_driver)[0]

    window_driver.go_to_frame(47)
    window_driver.wait_until(
        lambda: (
            central_widget.scene_result.request.interpolation_interval
            and central_widget.scene_result.request.position == 47
        )
    )
    last_frame_image = crop_pixels(window_driver.grab_canvas(), window_driver.scene_panels[0].rect)
    window_driver.press_keys("Right", "Right")
    np.testing.assert_array_equal(
        crop_pixels(window_driver.grab_canvas(), window_driver.scene_panels[0].rect),
        last_frame_image,
    )
    window_driver.press_keys("Ctrl+1")
    assert (playback.position, playback.speed) == (47, 1)


def test_slow_motion_export_writes_marked_range(window_driver, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "leap"), ""))
    window_driver.press_keys("I", "Right", "Right", "O")
    window_driver.window.command_actions["export_slow_motion"].trigger()
    dialog = window_driver.window.findChild(SlowMotionDialog)
    assert dialog.summary_label.text().startswith("12 frames of 192 × 108")
    window_driver.click_widget(dialog.button_box.buttons()[0])
    progress_dialog = window_driver.window.findChild(ExportProgressDialog)
    for key in (Qt.Key.Key_Space, Qt.Key.Key_Escape):  # Keys intended for the main window.
        QTest.keyClick(progress_dialog.focusWidget(), key)
    assert "Cancel" not in progress_dialog.status_label.text()
    assert not window_driver.window.close()
    window_driver.wait_until(lambda: not progress_dialog.is_running)
    with av.open(tmp_path / "leap.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 12


def test_default_output_directory_has_no_dots_and_uses_last_location(qapp, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a"), ""))
    prompt_output_path(None, "", "first", ".mp4")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *args: (args[2], ""))
    assert prompt_output_path(None, "", "Faust.1926", "") == (tmp_path / "Faust 1926", False)
