"""Conversion of coordinate arrays to Qt polygons."""

from typing import Any

import numpy as np
import shiboken6
from PySide6.QtGui import QPolygonF

from errant_gui.core.types import Float64Array


def create_polygon(x: Float64Array, y: Float64Array) -> QPolygonF:
    """Return the polygon through at least one point, without a Python object for each point."""
    polygon = QPolygonF()
    polygon.resize(len(x))
    pointer_type: Any = shiboken6.VoidPtr
    coordinates = np.frombuffer(pointer_type(polygon.data(), 16 * len(x), True), np.float64)
    coordinates[::2] = x
    coordinates[1::2] = y
    return polygon
