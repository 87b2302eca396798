import gc

import numpy as np
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from errant_gui.render.gl.renderer import SceneRenderer
from errant_gui.render.scene import create_image_scene
from errant_gui.ui.common.scene_view import SceneView
from tests.ui.conftest import qimage_to_array


def test_collecting_deleted_view_does_not_disturb_drawing(qapp, monkeypatch):
    draw = SceneRenderer.draw
    monkeypatch.setattr(SceneRenderer, "draw", lambda *args: (gc.collect(), draw(*args)))
    for color in ((200, 10, 30), (5, 90, 250)):
        parent = QWidget()
        view = SceneView(parent)
        view.set_scene(create_image_scene(np.full((8, 8, 3), color, np.uint8)))
        assert (qimage_to_array(view.gl_widget.grabFramebuffer()) == color).all()
        view.close()
        parent.deleteLater()
        for _ in range(2):  # The view's deletion schedules that of its hidden widget.
            qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
