"""The motion of one future: articulated figures, and optionally the camera."""

from typing import NamedTuple

import numpy as np

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.compositor import StillLayers
from errant_gui.futures.layers.rig import RigMotion, to_vectors
from errant_gui.futures.warp import warp_image


class FigureAnimation(NamedTuple):
    """Motion of the figures of `layers`. Flows have shape (rows, columns, 2), in grid units."""

    layers: StillLayers
    motion: RigMotion
    camera_flow: Float32Array

    @classmethod
    def fit(
        cls,
        layers: StillLayers,
        flow: Float32Array,
        peak_speed: float,
        turn_rate: float,
        camera_flow: Float32Array,
    ) -> FigureAnimation:
        """Return the rigid motion that starts most like `flow`, scaled to `peak_speed`."""
        motion = layers.rig.fit_motion(flow, turn_rate)
        speeds = np.linalg.norm(layers.rig.compute_initial_flow(motion), axis=2)
        return cls(layers, motion.scale(peak_speed / (float(speeds.max()) + 1e-9)), camera_flow)

    def compute_initial_flow(self) -> Float32Array:
        return self._add_camera_flow(self.layers.rig.compute_initial_flow(self.motion))

    def compute_flows(self, frame_count: int) -> list[Float32Array]:
        """Return each pixel's step in `frame_count` frames, at its position in the still."""
        rig = self.layers.rig
        paths = [rig.compute_displacements(self.motion, frame) for frame in range(frame_count + 1)]
        return [
            self._add_camera_flow(to_vectors(step * rig.coverage))
            for step in np.diff(paths, axis=0)
        ]

    def render_frame(self, still: ImageArray, frame_offset: float) -> ImageArray:
        is_moved = frame_offset and self.motion.velocities.any()
        image = self.layers.render_frame(still, self.motion, frame_offset) if is_moved else still
        return warp_image(image, self.camera_flow, frame_offset)

    def _add_camera_flow(self, flow: Float32Array) -> Float32Array:
        return flow + filters.resize(self.camera_flow, filters.get_size(flow))
