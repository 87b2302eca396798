"""A drawn figure that the shipped model recognizes."""

import cv2

from tests.slowmo import synthetic_frames


def render_person(x_offset=0):
    """Return an image of a dark figure on a light background, near x = 90 + `x_offset`."""
    image = 150 + synthetic_frames.render_pan(0) // 4
    limbs = [
        ((0, 58), (0, 88), 22),
        ((-6, 90), (-11, 148), 11),
        ((6, 90), (12, 148), 11),
        ((-11, 53), (-24, 95), 7),
        ((11, 53), (28, 88), 7),
        ((0, 30), (0, 36), 16),
    ]
    for (x1, y1), (x2, y2), width in limbs:
        cv2.line(
            image,
            (90 + x_offset + x1, y1),
            (90 + x_offset + x2, y2),
            (60, 45, 50),
            width,
            cv2.LINE_AA,
        )
    return image
