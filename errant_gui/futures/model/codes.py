"""Layout of a motion code: the float32 vector that identifies one future of a still.

A code holds, in order: the base network's z, the fine-tuned network's z, a residual flow that is
added to the decoded one, the turn rate, the subject's peak speed, and the camera parameters.
"""

from errant_gui.futures.model.camera import CAMERA_PARAMETER_COUNT

SAMPLE_PEAK_SPEED = 4
"""Peak speed of a sampled future, in grid units. One image does not determine the speed."""

COARSE_SIZE = 32, 24
"""Size of the residual flow, and of the flows that are clustered."""
RESIDUAL_LENGTH = 2 * COARSE_SIZE[0] * COARSE_SIZE[1]

CAMERA_SLICE = slice(-CAMERA_PARAMETER_COUNT, None)
SPEED_INDEX = -CAMERA_PARAMETER_COUNT - 1
TURN_RATE_INDEX = SPEED_INDEX - 1
RESIDUAL_SLICE = slice(TURN_RATE_INDEX - RESIDUAL_LENGTH, TURN_RATE_INDEX)
