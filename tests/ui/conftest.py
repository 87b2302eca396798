"""Fixtures that drive a real main window with simulated key and mouse events."""

import os

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from errant_gui.ui.common.application import get_application
from errant_gui.ui.main_window import MainWindow
from errant_gui.ui.window_builder import build_panels

TIMEOUT_MS = 120_000

# Limit Mesa to the OpenGL version that vispy gets on macOS.
os.environ.update(MESA_GL_VERSION_OVERRIDE="2.1", MESA_GLSL_VERSION_OVERRIDE="120")


@pytest.fixture(scope="session")
def qapp():
    return get_application()


class WindowDriver:
    """Opens a main window and sends input events to it."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = MainWindow()
        build_panels(self.window)
        self.session = self.window.session
        self.window.resize(1280, 720)
        self.window.show()
        self.window.activateWindow()
        qtbot.waitActive(self.window)
        self.wait_until(self.window.isActiveWindow)

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def open_path(self, path):
        activities = []
        self.window.file_operations.activity_changed.connect(activities.append)
        self.window.open_paths([path])
        # A reopened project may stay paused, so wait for the file operations instead of playback.
        self.wait_until(lambda: self.session.film and activities[-1] == "")

    def open_and_pause(self, path):
        self.open_path(path)
        self.wait_until(self.window.isActiveWindow)
        self.press_keys("K")

    def press_keys(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))

    def type_text(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def go_to_frame(self, frame):
        self.press_keys("G")
        self.type_text(f"{frame}\r")

    def click_widget(self, widget, x=None, y=None):
        point = widget.rect().center() if x is None else QPoint(round(x), round(y))
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)

    def drag_mouse(self, widget, start, end):
        QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=QPoint(*map(round, start)))
        QTest.mouseMove(widget, QPoint(*map(round, end)))
        QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=QPoint(*map(round, end)))

    @property
    def scene_panels(self):
        self.grab_canvas()
        return self.window.central_widget.scene_result.scene.panels

    def grab_canvas(self):
        """Wait until the canvas shows the current session state, and return its RGB pixels."""
        central_widget = self.window.central_widget
        session = self.session

        def is_current():
            request = central_widget.scene_result and central_widget.scene_result.request
            expected = session.playback.position, session.view, session.shot_analysis
            # The docks take their sizes after a film opens, so early scenes have another size.
            return (
                request
                and (request.is_playing or not central_widget.scene_result.is_preview)
                and request.size == central_widget.canvas.pixel_size
                and (request.position, request.view, request.analysis) == expected
            )

        self.wait_until(is_current)
        return qimage_to_array(central_widget.canvas.gl_widget.grabFramebuffer())


def qimage_to_array(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return (
        np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)
    )


@pytest.fixture
def start_window(qtbot):
    """Yield a function that opens a new main window and returns its `WindowDriver`."""
    drivers = []

    def create_driver():
        drivers.append(WindowDriver(qtbot))
        return drivers[-1]

    yield create_driver
    for driver in drivers:
        driver.window.close()
        driver.window.deleteLater()


@pytest.fixture
def window_driver(start_window, analyzed_project_directory):
    """Return a driver whose window shows the analyzed film, paused at frame 40."""
    driver = start_window()
    driver.open_and_pause(analyzed_project_directory)
    driver.go_to_frame(40)
    return driver
