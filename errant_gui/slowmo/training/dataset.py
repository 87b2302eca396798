"""Slow-motion training examples (crops of three frames, with their priors) and their files."""

from collections import deque
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.types import Float64Array, ImageArray, Size
from errant_gui.media.index import FilmIndex
from errant_gui.media.indexer import build_index
from errant_gui.media.reader import FilmReader
from errant_gui.ml.augmentation import apply_film_degradation
from errant_gui.ml.dataset import ExampleDataset, create_clip_rng, save_examples
from errant_gui.slowmo.model.compositing import to_pixel_motion
from errant_gui.slowmo.model.flows import CELL_SIZE, downsample_image
from errant_gui.slowmo.model.priors import MotionPriors, NeighborFrames
from errant_gui.slowmo.model.sampling import warp_frame_pair
from errant_gui.slowmo.training.synthetic import (
    MovingSprite,
    compute_ground_truth_flow,
    create_background_sprite,
    create_figure_sprites,
    create_title_sprite,
    draw_sprites,
)

CROP_CELLS = 40
"""Side of an example, in cells."""

_WINDOW_SIZE = 416, 320
_SYNTHETIC_SCENE_SIZE = 288
_CROPS_PER_WINDOW = 4

ExampleArray = NDArray[Any]
"""A structured array of `VoxelExampleKind.dtype`."""


class VoxelExampleKind(StrEnum):
    INTERPOLATION = "interpolation"
    EXTRAPOLATION = "extrapolation"
    SYNTHETIC = "synthetic"
    """Interpolation between two frames of moving sprites, with ground-truth voxel flow."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The structured dtype of an example.

        "frames" holds the two inputs and the target. "coarse", "cues", "fine" and "accelerations"
        come from `MotionPriors`. "true_motion" is in cells. A "true_blend" of 0 means that there
        is no ground truth.
        """
        frame_side = CROP_CELLS * CELL_SIZE
        flow_side = 2 * CROP_CELLS
        fields: list[Any] = [
            ("t", np.float32),
            ("frames", np.uint8, (3, 3, frame_side, frame_side)),
            ("coarse", np.float16, (5, 2, CROP_CELLS, CROP_CELLS)),
            ("cues", np.float16, (4, CROP_CELLS, CROP_CELLS)),
        ]
        if self is not VoxelExampleKind.EXTRAPOLATION:
            fields.append(("fine", np.float16, (2, 2, flow_side, flow_side)))
            fields.append(("accelerations", np.float16, (2, 5, CROP_CELLS, CROP_CELLS)))
            fields.append(("true_motion", np.float16, (1, 2, flow_side, flow_side)))
            fields.append(("true_blend", np.float16, (1, flow_side, flow_side)))
        return np.dtype(fields)


_INTERPOLATION_GAPS = 2, 2, 2, 2, 3, 4, 4, 4, 6, 8
_EXTRAPOLATION_OFFSETS = [(1, 2)] * 6 + [(2, 3), (2, 4), (1, 3), (1, 3), (1, 4), (1, 5)]
"""Offsets of the second frame and the target frame from the first frame."""

type _TimedFrames = dict[float, ImageArray]
"""Frames by time: the inputs at 0 and 1, any neighbors at -1 and 2, and the target last."""


def extract_examples(
    clip_path: Path, density: float, rng: Generator
) -> dict[VoxelExampleKind, ExampleArray]:
    """Return examples from about `density` × frames^0.7 positions, so no long clip dominates."""
    index = build_index(clip_path, DecodeOverrides())
    width, height = (round(side * min(1, 1100 / max(index.size))) for side in index.size)
    selections = [_select_frames(index, rng) for _ in range(round(density * index.frames**0.7))]
    selections = sorted(filter(None, selections), key=lambda selection: min(selection.values()))
    unread = deque(sorted({number for selection in selections for number in selection.values()}))
    examples_by_kind: dict[VoxelExampleKind, list[ExampleArray]] = {
        kind: [np.zeros(0, kind.dtype)] for kind in VoxelExampleKind
    }
    with FilmReader(clip_path, index) as reader:
        texture_image = reader.frame(index.frames // 2)
        cache: dict[int, ImageArray] = {}
        for selection in selections:
            # Frames are read in ascending order, because reading backwards requires a seek.
            cache = {number: cache[number] for number in cache if number >= min(selection.values())}
            while unread and unread[0] <= max(selection.values()):
                number = unread.popleft()
                cache[number] = reader.frame(number, (width, height))
            frames = {time: cache[number] for time, number in selection.items()}
            if rng.random() < 0.3:
                examples_by_kind[VoxelExampleKind.SYNTHETIC].extend(
                    _generate_synthetic_examples(frames[0], texture_image, rng)
                )
            if not _has_even_frame_differences(frames):
                continue
            frames = _augment_frames(frames, texture_image, rng)
            if _get_target_time(frames) > 1:
                kind = VoxelExampleKind.EXTRAPOLATION
                examples_by_kind[kind].extend(_sample_crops(frames, kind, rng))
            else:
                kind = VoxelExampleKind.INTERPOLATION
                examples_by_kind[kind].extend(
                    filter(is_predictable, _sample_crops(frames, kind, rng))
                )
    return {kind: np.concatenate(examples) for kind, examples in examples_by_kind.items()}


def _select_frames(index: FilmIndex, rng: Generator) -> dict[float, int]:
    """Return random frame numbers, keyed like `_TimedFrames`, or none if they pass the end."""
    if rng.random() < 0.15:
        gap, target_offset = _EXTRAPOLATION_OFFSETS[rng.integers(len(_EXTRAPOLATION_OFFSETS))]
        neighbor_times = []
    else:
        gap = int(rng.choice(_INTERPOLATION_GAPS))
        target_offset = int(rng.integers(1, gap))
        neighbor_times = [time for time in (-1, 2) if rng.random() < 0.93]
    start = int(rng.integers(index.frames))
    step = gap * max(1, round(index.rate / 28))
    t = target_offset / gap
    if start + step * max(t, 1) >= index.frames:
        return {}
    numbers = {time: start + round(step * time) for time in (0, 1, *neighbor_times, t)}
    return {time: number for time, number in numbers.items() if 0 <= number < index.frames}


def _get_target_time(frames: _TimedFrames) -> float:
    return next(reversed(frames))


def is_predictable(example: ExampleArray) -> bool:
    """Return whether the aligned input frames are closer to the target than to each other.

    They are aligned along straight paths and along curved ones. If both fail, the camera jolted.
    That is unpredictable, so it would only train the model to blur.
    """
    first, second, target = torch.from_numpy(example["frames"][0, :, None, 1:2].astype(np.float32))
    motion = to_pixel_motion(torch.from_numpy(example["fine"][:, 0].astype(np.float32)), first)
    t = torch.tensor(float(example["t"][0]))
    acceleration = np.median(example["accelerations"][0, :, :2].astype(np.float32), (2, 3)).mean(0)
    curved_offset = CELL_SIZE * t * (1 - t) / 2 * torch.from_numpy(acceleration).view(1, 2, 1, 1)
    for offset in (None, curved_offset):
        warped_first, warped_second = warp_frame_pair(first, second, motion, t, offset=offset)
        target_error, alignment_error = (
            error[..., 16:-16, 16:-16].square().mean()
            for error in (
                torch.lerp(warped_first, warped_second, t) - target,
                warped_second - warped_first,
            )
        )
        if target_error <= alignment_error:
            return True
    return False


def _has_even_frame_differences(frames: _TimedFrames) -> bool:
    """Return false at a cut or duplicate frame, where one difference far exceeds the other."""
    times = sorted([0, 1, _get_target_time(frames)])
    earliest, middle, latest = (frames[time][::4, ::4] for time in times)
    differences = [float(cv2.absdiff(middle, neighbor).mean()) for neighbor in (earliest, latest)]
    return max(differences) < 3 * min(differences)


def _augment_frames(
    frames: _TimedFrames, texture_image: ImageArray, rng: Generator
) -> _TimedFrames:
    """Rescale `frames`, crop them to a moving region, and add sprites and film degradation."""
    scale = 1 if rng.random() < 0.5 else rng.uniform(0.5, 1)
    scale = max(scale, (CROP_CELLS + 8) * CELL_SIZE / min(frames[0].shape[:2]))
    frame_cells = (scale * np.array(frames[0].shape[:2])).astype(int) // CELL_SIZE
    window_cells = np.minimum(frame_cells, np.array(_WINDOW_SIZE[::-1]) // CELL_SIZE)
    difference_map = cv2.resize(_compute_cell_differences(frames[0], frames[1]), frame_cells[::-1])
    corner = _sample_window_corner(np.asarray(difference_map), window_cells, rng)
    (top, left), (bottom, right) = (
        np.array([corner, corner + window_cells]) * CELL_SIZE / scale
    ).astype(int)
    height, width = (window_cells * CELL_SIZE).tolist()
    figure_count = int(rng.choice([0] * 6 + [1, 2]))
    sprites = _create_random_sprites(texture_image, (width, height), figure_count, rng)
    windows = {
        time: cast(
            ImageArray,
            cv2.resize(
                frame[top:bottom, left:right], (width, height), interpolation=cv2.INTER_AREA
            ),
        )
        for time, frame in frames.items()
    }
    return _draw_and_degrade(windows, sprites, rng)


def _draw_and_degrade(
    frames: _TimedFrames, sprites: Sequence[MovingSprite], rng: Generator
) -> _TimedFrames:
    images = [draw_sprites(frame, sprites, time) for time, frame in frames.items()]
    return dict(zip(frames, apply_film_degradation(images, list(frames), rng), strict=True))


def _generate_synthetic_examples(
    image: ImageArray, texture_image: ImageArray, rng: Generator
) -> Iterator[ExampleArray]:
    size = (_SYNTHETIC_SCENE_SIZE, _SYNTHETIC_SCENE_SIZE)
    t = 0.5 if rng.random() < 0.3 else rng.uniform(0.1, 0.9)
    texture_image = texture_image if rng.random() < 0.5 else image
    sprites = [
        create_background_sprite(image, size, rng),
        *_create_random_sprites(texture_image, size, int(rng.integers(2, 5)), rng),
    ]
    black_frames = dict.fromkeys((0, 1, -1, 2, t), np.zeros((*size, 3), np.uint8))
    motion, blend = map(downsample_image, compute_ground_truth_flow(sprites, size, t))
    return _sample_crops(
        _draw_and_degrade(black_frames, sprites, rng),
        VoxelExampleKind.SYNTHETIC,
        rng,
        true_motion=motion.transpose(2, 0, 1) / CELL_SIZE,
        true_blend=blend,
    )


def _create_random_sprites(
    texture_image: ImageArray, size: Size, figure_count: int, rng: Generator
) -> list[MovingSprite]:
    titles = [create_title_sprite(size, rng)] if rng.random() < 0.12 else []
    figures = [create_figure_sprites(texture_image, size, rng) for _ in range(figure_count)]
    return [sprite for figure in figures for sprite in figure] + titles


def _sample_crops(
    frames: _TimedFrames, kind: VoxelExampleKind, rng: Generator, **planes: NDArray[Any]
) -> Iterator[ExampleArray]:
    t = _get_target_time(frames)
    priors = MotionPriors(frames[0], frames[1], NeighborFrames(frames.get(-1), frames.get(2)))
    planes["frames"] = np.stack([frames[0], frames[1], frames[t]]).transpose(0, 3, 1, 2)
    planes["coarse"], planes["cues"] = priors.compute_coarse(t)
    if kind is not VoxelExampleKind.EXTRAPOLATION:
        planes["fine"] = priors.compute_fine(t)
        planes["accelerations"] = priors.compute_accelerations(t)
    difference_map = _compute_cell_differences(frames[0], frames[1])
    for _ in range(_CROPS_PER_WINDOW):
        top, left = _sample_window_corner(difference_map, np.array([CROP_CELLS, CROP_CELLS]), rng)
        difference_map[top : top + CROP_CELLS, left : left + CROP_CELLS] *= 0.4
        example = np.zeros(1, kind.dtype)
        example["t"] = t
        for name, plane in planes.items():
            values_per_cell = plane.shape[-1] // difference_map.shape[1]
            rows, columns = (
                slice(values_per_cell * edge, values_per_cell * (edge + CROP_CELLS))
                for edge in (top, left)
            )
            example[name] = plane[..., rows, columns]
        yield example


def _compute_cell_differences(first: ImageArray, second: ImageArray) -> Float64Array:
    """Return the mean absolute difference between two frames at one pixel of each whole cell."""
    height, width = (side // CELL_SIZE * CELL_SIZE for side in first.shape[:2])
    return np.asarray(
        cv2.absdiff(first, second)[:height:CELL_SIZE, :width:CELL_SIZE].mean(2), np.float64
    )


def _sample_window_corner(
    difference_map: Float64Array, window_cells: NDArray[Any], rng: Generator
) -> NDArray[Any]:
    """Sample the top left cell of a window of `window_cells` (rows, columns), favoring motion."""
    weights = np.square(cv2.blur(difference_map, (9, 9))) + 1
    center = np.unravel_index(
        rng.choice(weights.size, p=weights.ravel() / weights.sum()), weights.shape
    )
    corner = center - np.round(window_cells * rng.uniform(0.3, 0.7, 2)).astype(int)
    return np.asarray(np.clip(corner, 0, difference_map.shape - window_cells))


def save_clip_examples(clip_path: Path, directory: Path, density: float, seed: int) -> None:
    """Extract and save a clip's examples, one file per kind, unless all the files exist."""
    if all(
        _get_examples_path(directory, clip_path.name, kind).exists() for kind in VoxelExampleKind
    ):
        return
    for kind, examples in extract_examples(
        clip_path, density, create_clip_rng(clip_path.name, seed)
    ).items():
        save_examples(_get_examples_path(directory, clip_path.name, kind), examples)


def open_dataset(
    clip_names: Sequence[str], directory: Path, *kinds: VoxelExampleKind
) -> ExampleDataset:
    return ExampleDataset(
        _get_examples_path(directory, clip_name, kind) for clip_name in clip_names for kind in kinds
    )


def _get_examples_path(directory: Path, clip_name: str, kind: VoxelExampleKind) -> Path:
    return directory / kind / f"{clip_name}.npy"
