"""A rig of rigid parts for the figures of a still, and its motion over several frames.

Points and vectors are complex numbers x + iy, in pixels of an image 960 pixels wide, so a rotation
is a multiplication.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import BoolArray, Float32Array, Float64Array
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.segmentation import FigureMask
from errant_gui.motion.grid import UNIT_WIDTH

ComplexArray = NDArray[np.complexfloating]

_MESH_MARGIN = 2
"""Number of mesh cells by which the mesh extends beyond a figure's outline."""
_MAX_PARTS_PER_FIGURE = 18
_MAX_PART_RADIUS = 13
"""In mesh cells."""
_JOINT_STIFFNESS = 6
"""Weight of the disagreement between adjacent parts, relative to their error against the flow."""
_JOINT_CLOSURE = 300
"""Weight that keeps joints closed while parts rotate, relative to the parts' own paths."""
_MAX_FIGURE_ANGLE = 0.22
_MAX_PART_ANGLE = 0.7
"""Limits, in radians, of a figure's rotation and of a part's rotation relative to its figure."""


class RigMotion(NamedTuple):
    """Initial velocity of each part of a rig, per frame."""

    velocities: ComplexArray
    """Velocity of each part's center."""
    angular_velocities: Float64Array
    turn_rate: float
    """Rate at which each figure's direction of travel turns, in radians per frame."""

    def scale(self, factor: float) -> RigMotion:
        return RigMotion(self.velocities * factor, self.angular_velocities * factor, self.turn_rate)


class Rig:
    """Rigid parts that cover the figures of `mask`, on a mesh of half its resolution.

    A vertex follows one part, except near a joint or an attachment, where the parts' transforms are
    blended (linear blend skinning). A joint is stiff if it is wide and flexible if it is narrow.
    """

    def __init__(self, mask: FigureMask, aspect: float) -> None:
        size = mask.figures.shape[1] // 2, mask.figures.shape[0] // 2
        self.coverage = filters.resize(mask.figures.astype(np.float32), size)
        """Fraction of each vertex's cell that a figure covers."""
        self.extent = complex(UNIT_WIDTH, UNIT_WIDTH / aspect)
        self.is_active = filters.dilate(self.coverage > 0, _MESH_MARGIN)
        rows, columns = np.indices(size[::-1]) + 0.5
        self.vertices = columns * UNIT_WIDTH / size[0] + 1j * rows * self.extent.imag / size[1]
        self._points = self.vertices[self.is_active]
        self._areas = self.coverage[self.is_active]
        attachments = filters.resize(mask.attachments.astype(np.float32), size) > 0
        self.weights, figure_indices = _compute_weights(self.coverage, self.is_active, attachments)
        """Skinning weights (active vertices, parts). The rest of a row's unit sum is static."""
        area_weights = self.weights * self._areas[:, None].astype(np.float64)
        self._masses = area_weights.sum(0) + 1e-3
        self._centers = self._points @ area_weights / self._masses
        figure_masses = (figure_indices[:, None] == figure_indices) * self._masses
        self._figure_means = figure_masses / figure_masses.sum(1, keepdims=True)
        # The last row and column of the joint matrices stand for the static surroundings.
        weights = np.column_stack([self.weights, np.maximum(1 - self.weights.sum(1), 0)])
        moments = [
            (weights.T * (self._areas * values)) @ weights
            for values in (1.0, self._points.real, self._points.imag, np.abs(self._points) ** 2)
        ]
        self._normal_matrix = self._create_normal_matrix(*moments)
        self._joint_weights = moments[0] * (1 - np.eye(len(moments[0])))
        self._joints = (moments[1] + 1j * moments[2]) / (moments[0] + 1e-12)

    def _create_normal_matrix(
        self, areas: Float64Array, x: Float64Array, y: Float64Array, squares: Float64Array
    ) -> Float64Array:
        """Return the normal equations of the parts' (u, v, ω) about the origin, from moments."""

        def assemble(*moments: Float64Array) -> Float64Array:
            areas, x, y, squares = (moment[:-1, :-1] for moment in moments)
            return np.block([[areas, 0 * areas, -y], [0 * areas, areas, x], [-y, x, squares]])

        blended = assemble(areas, x, y, squares)
        separate = assemble(*(np.diag(moment.sum(1)) for moment in (areas, x, y, squares)))
        # Their difference is the variance of the velocities that the parts give each vertex.
        return blended + _JOINT_STIFFNESS * (separate - blended) + 1e-3 * np.eye(len(blended))

    def fit_motion(self, flow: Float32Array, turn_rate: float = 0) -> RigMotion:
        """Return the motion that best matches `flow` (rows, columns, 2) on the figures."""
        resized_flow = filters.resize(flow, filters.get_size(self.coverage))
        u, v = resized_flow[self.is_active].T * self._areas
        torques = self._points.real * v - self._points.imag * u
        solution = np.linalg.solve(
            self._normal_matrix, (np.array([u, v, torques]) @ self.weights).ravel()
        )
        origin_u, origin_v, angular_velocities = solution.reshape(3, -1)
        velocities = origin_u + 1j * (origin_v + angular_velocities * self._centers)
        return RigMotion(velocities, angular_velocities, turn_rate)

    def compute_initial_flow(self, motion: RigMotion) -> Float32Array:
        """Return the velocity (rows, columns, 2) of each vertex, which is 0 off the figures."""
        velocities = self._blend_parts(1j * motion.angular_velocities, motion.velocities)
        return to_vectors(velocities * self.coverage)

    def compute_displacements(self, motion: RigMotion, frame_offset: float) -> ComplexArray:
        """Return the displacement (rows, columns) of each vertex after `frame_offset` frames."""
        linear_angles = motion.angular_velocities * frame_offset
        figure_angles = self._figure_means @ linear_angles
        angles = _saturate(figure_angles, _MAX_FIGURE_ANGLE) + _saturate(
            linear_angles - figure_angles, _MAX_PART_ANGLE
        )
        rotations = np.exp(1j * angles) - 1
        turn = motion.turn_rate * frame_offset
        # The chord of a circular arc, as a multiple of its initial tangent.
        chord = np.exp(0.5j * turn) * np.sinc(turn / (2 * math.pi))
        turn_offsets = self._figure_means @ motion.velocities * frame_offset * (chord - 1)
        # Straight paths would open the joints of rotated parts. Closing them bends the paths.
        errors = np.append(rotations - 1j * linear_angles, 0)[:, None] * (
            self._joints - np.append(self._centers, 0)[:, None]
        )
        joint_weights = _JOINT_CLOSURE * self._joint_weights
        matrix = np.diag(self._masses + joint_weights.sum(1)[:-1]) - joint_weights[:-1, :-1]
        forces = self._masses * turn_offsets + (joint_weights * (errors.T - errors)).sum(1)[:-1]
        translations = motion.velocities * frame_offset + np.linalg.solve(matrix, forces)
        return self._blend_parts(rotations, translations)

    def _blend_parts(self, rotations: ComplexArray, translations: ComplexArray) -> ComplexArray:
        """Blend `rotations` × (vertex − center) + `translations` of the parts at each vertex."""
        coefficients = np.column_stack([rotations, translations - rotations * self._centers])
        blended = (self.weights @ coefficients.view(np.float64)).view(np.complex128)
        values = np.zeros(self.vertices.shape, np.complex128)
        values[self.is_active] = blended[:, 0] * self._points + blended[:, 1]
        return values


def to_vectors(values: ComplexArray) -> Float32Array:
    return np.stack([values.real, values.imag], -1, dtype=np.float32)


def _saturate(values: Float64Array, limit: float) -> Float64Array:
    return limit * np.tanh(values / limit)


def _compute_weights(
    coverage: Float32Array, is_active: BoolArray, attachments: BoolArray
) -> tuple[Float64Array, NDArray[np.intp]]:
    """Return the skinning weights (active vertices, parts), and each part's figure index."""
    label_count, labels = cv2.connectedComponents(is_active.astype(np.uint8))
    rows, columns = np.nonzero(is_active)
    points = columns + 1j * rows
    radii = np.minimum(filters.compute_depth(coverage > 0.5), _MAX_PART_RADIUS)[is_active]
    blocks = [np.zeros((len(points), 0))]
    for label in range(1, label_count):
        is_member = labels[is_active] == label
        figure_scale = math.sqrt(np.count_nonzero(radii[is_member]))
        logits = _compute_part_depths(points[is_member], radii[is_member], 0.17 * figure_scale)
        weights = np.exp((logits - logits.max(1, keepdims=True)) / max(0.022 * figure_scale, 0.5))
        attachment_distances = filters.compute_depth(~(attachments & (labels == label)))
        mobility = filters.smoothstep(attachment_distances[is_active], 0, 0.35 * figure_scale + 1)
        blocks.append(np.zeros((len(points), weights.shape[1])))
        blocks[-1][is_member] = weights * (mobility[is_member] / weights.sum(1))[:, None]
    figure_indices = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return np.hstack(blocks), figure_indices


def _compute_part_depths(points: ComplexArray, radii: Float32Array, spacing: float) -> Float64Array:
    """Cover one figure with its largest inscribed discs, and return each point's depth in each.

    `radii` holds the distance of each of `points` from the outline. A trunk gets large discs and a
    limb a chain of small ones, at least `spacing` apart.
    """
    uncovered_radii = radii.copy()
    depths: list[Float64Array] = []
    while not depths or (len(depths) < _MAX_PARTS_PER_FIGURE and uncovered_radii.max() > 1):
        index = uncovered_radii.argmax()
        distances = np.abs(points - points[index])
        uncovered_radii[distances < max(1.4 * radii[index], spacing, 3)] = 0
        depths.append(radii[index] - distances)
    return np.column_stack(depths)
