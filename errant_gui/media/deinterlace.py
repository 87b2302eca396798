"""Conversion of interlaced frames to progressive ones, by field weaving or by interpolation."""

from fractions import Fraction

import numpy as np
lazy import av
lazy import av.filter

from errant_gui.media.planes import FramePlanes, PlaneArray, get_plane_view


def weave_fields(first: FramePlanes, second: FramePlanes, top_field_first: bool) -> FramePlanes:
    """Combine the first field of `first` with the second field of `second`.

    Return `first` unchanged if the two frames differ in size or bit depth.
    """
    if not first.has_same_layout(second):
        return first
    arrays = [array.copy() for array in first.arrays]
    second_field = slice(1 if top_field_first else 0, None, 2)
    for array, second_array in zip(arrays, second.arrays, strict=True):
        array[second_field] = second_array[second_field]
    return first.replace_arrays(*arrays)


class _BwdifFilter:
    """FFmpeg's bwdif filter for one plane. Its output depends only on the last three inputs."""

    def __init__(self, reference_plane: PlaneArray, top_field_first: bool) -> None:
        self._pixel_format = "gray" if reference_plane.dtype == np.uint8 else "gray16le"
        self._graph = av.filter.Graph()
        self._graph.threads = 1
        height, width = reference_plane.shape
        source = self._graph.add(
            "buffer", f"video_size={width}x{height}:pix_fmt={self._pixel_format}:time_base=1/25"
        )
        bwdif = self._graph.add(
            "bwdif", f"mode=send_frame:parity={'tff' if top_field_first else 'bff'}"
        )
        self._graph.link_nodes(source, bwdif, self._graph.add("buffersink")).configure()
        self._input_count = 0
        self._last_frame_number: int | None = None

    def deinterlace_plane(self, frame_number: int, window: list[PlaneArray]) -> PlaneArray:
        """Deinterlace frame `frame_number`. `window` holds the previous, current and next plane."""
        for plane in window[2:] if self._last_frame_number == frame_number - 1 else window:
            frame = av.VideoFrame(plane.shape[1], plane.shape[0], self._pixel_format)
            get_plane_view(frame.planes[0], 8 * plane.itemsize)[:] = plane
            frame.pts = self._input_count
            frame.time_base = Fraction(1, 25)
            self._graph.vpush(frame)
            if self._input_count:
                result = self._graph.vpull()
            self._input_count += 1
        self._last_frame_number = frame_number
        return result.to_ndarray()


class Deinterlacer:
    """Deinterlacer that keeps the first field of each frame and interpolates the second."""

    def __init__(self, top_field_first: bool) -> None:
        self._top_field_first = top_field_first
        self._filters: dict[int, _BwdifFilter] = {}
        self._layout: object = None

    def deinterlace_frame(
        self,
        frame_number: int,
        previous_planes: FramePlanes,
        planes: FramePlanes,
        next_planes: FramePlanes,
    ) -> FramePlanes:
        """Return a progressive version of `planes`, using its two neighboring frames."""
        if min(planes.arrays[-1].shape[:2]) < 4:  # Too small for bwdif.
            return planes
        layout = planes.bit_depth, [array.shape for array in planes.arrays]
        if layout != self._layout:
            self._layout = layout
            self._filters = {}
        window = [
            neighbor if neighbor.has_same_layout(planes) else planes
            for neighbor in (previous_planes, planes, next_planes)
        ]
        arrays = []
        for plane_index, array in enumerate(planes.arrays):
            # The filter is purely vertical, so packed RGB can be treated as one wide plane.
            flat_window = [
                neighbor.arrays[plane_index].reshape(len(array), -1) for neighbor in window
            ]
            if plane_index not in self._filters:
                self._filters[plane_index] = _BwdifFilter(flat_window[1], self._top_field_first)
            deinterlaced = (
                self._filters[plane_index]
                .deinterlace_plane(frame_number, flat_window)
                .reshape(array.shape)
            )
            arrays.append(
                deinterlaced
                if planes.bit_depth in (8, 16)
                else np.minimum(deinterlaced, 2**planes.bit_depth - 1)
            )
        return planes.replace_arrays(*arrays)
