"""Capture the manual's screenshots and the README's animation from a real main window.

The project holds the showcase clip (Big Buck Bunny, © 2008 Blender Foundation, CC BY 3.0) and the
demo film. The script needs the `test` extra and a screen of at least 1280 × 720:

    xvfb-run -a -s "-screen 0 1920x1080x24" python -m tools.make_screenshots FOOTAGE_DIRECTORY
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QDialog, QWidget

import errant_gui
from benchmarks.speed.driver import WindowDriver, wait_until
from errant_gui.installation.venue.model import Venue
from errant_gui.matching.settings import MatchSettings, MatchViewSettings
from errant_gui.render.view_state import CanvasMode, PageKind
from errant_gui.session.demo_film import ensure_demo_film

SHOWCASE_PATH = Path("showcase/big_buck_bunny_wakes.mp4")
DEFAULT_OUTPUT_DIRECTORY = Path(__file__).parents[1] / "docs/images"
SCREENSHOT_FRAME = 60
ANIMATION_FRAMES = range(12, 108, 2)
ANIMATION_SIZE = 960, 540
ANIMATION_QUALITY = 75
FIGURE_BOX = 0.1, 0.05, 0.45, 0.85
MAX_ANIMATION_BYTES = 1_500_000
MAX_TOTAL_BYTES = 4_000_000
REDRAW_SECONDS = 2
"""Delay before a screenshot, because thumbnails and plots do not signal that they are complete."""


def create_project(showcase_path: Path, project_directory: Path) -> None:
    """Analyze the showcase clip and the demo film, and add the programme's title card."""
    errant_gui.analyze([showcase_path, ensure_demo_film()], project_directory)
    errant_gui.set_film_details(project_directory, 1, title="Big Buck Bunny", year=2008)
    programme = errant_gui.get_programme(project_directory)
    card = errant_gui.Card(left="Errant", right="Studies in motion", seconds=3)
    errant_gui.set_programme(
        project_directory, programme.changed(entries=[*programme.entries, card])
    )


def create_corner_venue() -> Venue:
    """Return the venue that docs/operator.md describes."""
    venue = Venue().changed(layout="corner", wall_width=6, wall_height=1.5, room_depth=4)
    venue = venue.set_output_count(3).changed(name="Corner gallery", hours="Tue-Sun 10:00-18:00")
    venue = venue.replace_output(0, lumens=4000, throw_ratio="1.2-1.9")
    venue = venue.replace_output(1, width=1280, height=800, throw_ratio="1.55")
    return venue.replace_output(
        2,
        content="untouched film",
        wall=1,
        width=1024,
        height=768,
        lumens=2500,
        throw_ratio="0.6",
        mount="floor",
    )


def grab_image(widget: QWidget) -> Image.Image:
    return ImageQt.fromqpixmap(widget.grab()).convert("RGB")


def save_screenshot(widget: QWidget, output_path: Path) -> None:
    deadline = time.monotonic() + REDRAW_SECONDS
    wait_until(lambda: time.monotonic() > deadline)
    grab_image(widget).save(output_path, quality=90, subsampling=0, optimize=True)


def save_dialog_screenshot(
    driver: WindowDriver,
    command_name: str,
    output_path: Path,
    is_ready: Callable[[QDialog], object] = QDialog.isVisible,
) -> None:
    """Trigger `command_name`, and save its dialog once `is_ready` is true for it."""

    def find_dialog() -> QDialog | None:
        return next(filter(QDialog.isVisible, driver.window.findChildren(QDialog)), None)

    driver.window.command_actions[command_name].trigger()
    wait_until(lambda: (dialog := find_dialog()) and is_ready(dialog))
    dialog = find_dialog()
    save_screenshot(dialog, output_path)
    dialog.reject()


def save_animation(driver: WindowDriver, output_path: Path) -> None:
    """Save `ANIMATION_FRAMES` of the current view as a looping WebP, at the film's own speed."""
    images = []
    for frame in ANIMATION_FRAMES:
        driver.measure_seek(frame)
        images.append(grab_image(driver.window).resize(ANIMATION_SIZE, Image.Resampling.LANCZOS))
    duration_ms = round(1000 * ANIMATION_FRAMES.step / driver.session.film.index.rate)
    images[0].save(
        output_path, append_images=images[1:], duration=duration_ms, quality=ANIMATION_QUALITY
    )


def show_preview(driver: WindowDriver, page_kind: PageKind) -> None:
    """Show `page_kind`, and wait until it previews the programme at `SCREENSHOT_FRAME`."""
    driver.session.show_view(page_kind)
    controller = driver.window.get_current_page().preview_controller
    wait_until(lambda: controller.order)
    previews = []
    controller.preview_ready.connect(lambda preview: previews.append(preview))
    controller.play(0)
    controller.seek(SCREENSHOT_FRAME)
    wait_until(lambda: previews and previews[-1].frame == SCREENSHOT_FRAME)


def capture_scholar_images(driver: WindowDriver, output_directory: Path) -> None:
    driver.measure_view_switch(CanvasMode.DECOMPOSITION)
    driver.measure_seek(SCREENSHOT_FRAME)
    wait_until(driver.has_streaklines)
    save_screenshot(driver.window, output_directory / "decomposition.jpg")
    save_dialog_screenshot(
        driver,
        "export_figure",
        output_directory / "figure.jpg",
        lambda dialog: not dialog.preview_widget.is_stale,
    )

    save_animation(driver, output_directory / "errant.webp")
    driver.measure_seek(SCREENSHOT_FRAME)

    driver.session.show_view(PageKind.SHOTS)
    worker = driver.window.get_current_page().worker
    wait_until(lambda: worker.summaries and worker.progress is None)
    save_screenshot(driver.window, output_directory / "shots.jpg")

    # Four shots fill the grid only if the query's shot is searched and matches may be close.
    search_settings = MatchSettings(own_shot=True, apart=1)
    driver.window.editor.set_document("Search", MatchViewSettings(search=search_settings))
    driver.measure_view_switch(PageKind.MATCHES)
    driver.window.get_current_page().apply_box(FIGURE_BOX)
    wait_until(driver.is_current)
    save_screenshot(driver.window, output_directory / "matches.jpg")


def capture_operator_images(driver: WindowDriver, output_directory: Path) -> None:
    show_preview(driver, PageKind.PROGRAMME)
    save_screenshot(driver.window, output_directory / "programme.jpg")

    driver.window.editor.set_document("Change Venue", create_corner_venue())
    show_preview(driver, PageKind.WALL)
    save_screenshot(driver.window, output_directory / "wall.jpg")

    save_dialog_screenshot(driver, "export_projection", output_directory / "projection.jpg")
    save_dialog_screenshot(driver, "site_settings", output_directory / "site-settings.jpg")


def check_file_sizes(output_directory: Path) -> None:
    """Exit with an error if the images exceed `MAX_ANIMATION_BYTES` or `MAX_TOTAL_BYTES`."""
    for pattern, max_bytes in (("*.webp", MAX_ANIMATION_BYTES), ("*", MAX_TOTAL_BYTES)):
        byte_count = sum(path.stat().st_size for path in output_directory.glob(pattern))
        if byte_count > max_bytes:
            raise SystemExit(
                f"{output_directory / pattern} totals {byte_count} bytes; the limit is {max_bytes}."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage_directory", type=Path, help=f"contains {SHOWCASE_PATH}")
    parser.add_argument("--output-directory", type=Path, default=DEFAULT_OUTPUT_DIRECTORY)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ["ERRANT_HOME"] = data_directory
        project_directory = Path(data_directory) / "study"
        create_project(arguments.footage_directory / SHOWCASE_PATH, project_directory)
        driver = WindowDriver(project_directory)
        try:
            driver.session.playback.pause()
            QCursor.setPos(driver.window.screen().geometry().bottomRight())  # Avoid hover effects.
            capture_scholar_images(driver, arguments.output_directory)
            capture_operator_images(driver, arguments.output_directory)
        finally:
            driver.window.close()
    check_file_sizes(arguments.output_directory)


if __name__ == "__main__":
    main()
