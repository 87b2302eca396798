"""The input of a flow back end."""

from dataclasses import dataclass, field

from errant_gui.core.types import Float32Array
from errant_gui.motion.flow.flicker import FlickerModel
from errant_gui.motion.flow.pyramid import ImagePyramid


@dataclass(frozen=True)
class PyramidPair:
    """The pyramids of two frames, and the `flicker` to compensate between them, if any."""

    first: ImagePyramid
    second: ImagePyramid
    flicker: FlickerModel | None
    global_shift: tuple[float, float] | None = None
    """Initial flow (x, y) in pixels of level 0. None unless `FlowSettings.robust` is set."""
    _images: dict[int, tuple[Float32Array, Float32Array]] = field(default_factory=dict, init=False)

    def get_images(self, level: int) -> tuple[Float32Array, Float32Array]:
        """Return both frames at pyramid `level` (0 is full size), with `flicker` compensated."""
        if level not in self._images:
            images = self.first[level], self.second[level]
            self._images[level] = self.flicker.match_brightness(*images) if self.flicker else images
        return self._images[level]
