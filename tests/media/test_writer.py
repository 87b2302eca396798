from fractions import Fraction

import av
import numpy as np
import pytest

from errant_gui.media.writer import VideoTiming, encode_video


@pytest.mark.parametrize("shape", [(32, 48), (31, 47)], ids=["even", "odd"])
def test_rgba_frames_keep_their_colors_and_order(shape, tmp_path):
    expected_colors = np.random.default_rng(0).integers(0, 256, (12, 3), np.uint8)
    images = (np.full((*shape, 4), (*color, 255), np.uint8) for color in expected_colors)
    encode_video(tmp_path / "clip.mp4", images, VideoTiming(Fraction(24)))
    with av.open(tmp_path / "clip.mp4") as container:
        decoded_images = np.array(
            [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        )
    assert decoded_images.shape == (12, 32, 48, 3)
    np.testing.assert_allclose(decoded_images.mean(axis=(1, 2)), expected_colors, atol=4)
