"""Score sampled futures against the films' true flow, and against two flow-transfer baselines.

The fourth of every six seconds of a clip is used for testing. Fine-tuning, the baselines and the
context of a still use only frames at least one second away from it. Only frames with motion are
tested. "Sampled" scores the model's flows, and "animated" the first step of the rigid parts that
are fitted to them. A still in which nothing can move gets an animated score of 0.
"""

import pickle
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from benchmarks import futures_scores
from benchmarks.harness import create_argument_parser, measure_cpu_time, print_table
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.settings import FlowSettings
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.futures.frame_source import select_context_frames
from errant_gui.futures.model.checkpoint import load_futures_model
from errant_gui.futures.model.clustering import select_representatives
from errant_gui.futures.model.preprocess import (
    ExampleArray,
    compute_example,
    get_flow_size,
    is_trainable,
    resize_to_rgb,
)
from errant_gui.futures.predictor import StillPredictor
from errant_gui.futures.settings import SamplingSettings
from errant_gui.futures.training import fine_tune
from errant_gui.media.index import FilmIndex
from errant_gui.media.indexer import build_index
from errant_gui.media.reader import FilmReader
from errant_gui.motion.flow.compute import flow_grids, get_flow_input_size

SAMPLE_COUNT = 16
TEST_FRAMES_PER_CLIP = 24
MIN_RMS_FLOW = 0.25
"""Minimum RMS of a test frame's flow grid after subtracting its median, in grid units."""
METHODS = "still", "shot", "adapted", "wrong", "baselines"
"""The shipped model on the still alone and with its shot; adapted; shown another frame; others."""


class EvaluationFrame(NamedTuple):
    frame: int
    image: ImageArray
    true_flow: Float32Array
    context_images: list[ImageArray]


class EvaluationClip(NamedTuple):
    name: str
    aspect: float
    test_frames: list[EvaluationFrame]
    examples: ExampleArray
    frame_rate: float
    preprocessing_seconds: float
    """CPU time spent computing `examples`."""


def split_train_test(index: FilmIndex) -> tuple[list[range], list[int]]:
    """Return the frame ranges for fine-tuning, and the first frames of the test pairs."""
    frames_per_second = int(np.ceil(float(index.rate)))
    starts = range(
        3 * frames_per_second, index.frames + 6 * frames_per_second, 6 * frames_per_second
    )
    training_ranges = [
        range(max(start - 4 * frames_per_second, 0), start - frames_per_second) for start in starts
    ]
    test_frames = [n for start in starts for n in range(start, start + frames_per_second - 1)]
    return training_ranges, [n for n in test_frames if n + 1 < index.frames]


def read_clip(path: Path, weights_file: Path | None) -> EvaluationClip:
    index = build_index(path, DecodeOverrides())
    config = load_futures_model(weights_file).network.config
    training_ranges, candidates = split_train_test(index)
    size = get_flow_input_size(index.aspect, FlowSettings())
    test_frames = list[EvaluationFrame]()
    with FilmReader(path, index) as reader:
        for frame in np.random.default_rng(0).permutation(candidates).tolist():
            pair = list(reader.frames(range(frame, frame + 2), size))
            (true_flow,) = flow_grids(
                [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair], FlowSettings()
            )
            has_motion = (
                np.sqrt(2 * np.square(futures_scores.subtract_median(true_flow)).mean())
                >= MIN_RMS_FLOW
            )
            if has_motion and is_trainable(compute_example(*pair, config))[0]:
                test_frames.append(EvaluationFrame(frame, pair[0], true_flow, []))
            if len(test_frames) == TEST_FRAMES_PER_CLIP:
                break
        context_frames = [
            select_context_frames(index, range(index.frames), test_frame.frame)
            for test_frame in test_frames
        ]
        for n in sorted(set().union(*context_frames) & set().union(*training_ranges)):
            image = reader.frame(n, get_flow_size(index.aspect))
            for test_frame, frames in zip(test_frames, context_frames, strict=True):
                if n in frames:
                    test_frame.context_images.append(image)
        examples, seconds = measure_cpu_time(
            lambda: fine_tune.collect_examples(reader, training_ranges, config)
        )
    return EvaluationClip(
        path.stem, index.aspect, test_frames, examples, float(index.rate), seconds
    )


def load_clip(path: Path, options: Namespace) -> EvaluationClip:
    if options.cache is None:
        return read_clip(path, options.weights)
    cache_path = options.cache / f"{path.stem}.pickle"
    if not cache_path.exists():
        cache_path.write_bytes(pickle.dumps(read_clip(path, options.weights)))
    clip: EvaluationClip = pickle.loads(cache_path.read_bytes())
    return clip


def score_predictor(
    predictor: StillPredictor, clip: EvaluationClip, test_frame: EvaluationFrame, animate: bool
) -> list[float]:
    """Return the sampled and the animated best cosine, and the mobility map's correlation."""
    sampling = SamplingSettings(samples=SAMPLE_COUNT, seed=test_frame.frame)

    def score_flows(flows: Float32Array) -> float:
        grids = futures_scores.resize_and_pool_fields(flows, clip.aspect)
        return futures_scores.compute_best_cosine(grids, test_frame.true_flow)

    futures = predictor.sample_futures(sampling) if animate else []
    mobility = futures_scores.resize_and_pool_fields(
        np.dstack([predictor.predict_mobility()] * 2)[None], clip.aspect
    )
    return [
        score_flows(predictor.sample_flows(sampling)),
        score_flows(np.array([future.flow for future in futures])) if animate else np.nan,
        futures_scores.compute_mobility_correlation(mobility[0, ..., 0], test_frame.true_flow),
    ]


def score_baselines(
    clip: EvaluationClip, other_clip_flows: Float32Array, test_frame: EvaluationFrame
) -> Iterator[tuple[str, list[float]]]:
    """Yield the scores of 16 measured flows that best represent 64 random or nearest ones."""
    example_images = clip.examples["still"][:, ::2, ::2].astype(np.float32)
    query = resize_to_rgb(test_frame.image, clip.examples["still"].shape[2:0:-1])[::2, ::2]
    nearest = np.argsort(np.square(example_images - query).sum((1, 2, 3)))[:64]
    random = np.random.default_rng(test_frame.frame).permutation(len(other_clip_flows))[:64]
    for name, flows in (
        ("random flows", other_clip_flows[random]),
        ("nearest frames", clip.examples["flow"][nearest]),
    ):
        grids = futures_scores.resize_and_pool_fields(flows, clip.aspect)
        grids = grids[select_representatives(grids, min(SAMPLE_COUNT, len(grids)))]
        mobility = futures_scores.compute_mean_speed(grids)
        correlation = futures_scores.compute_mobility_correlation(mobility, test_frame.true_flow)
        cosine = futures_scores.compute_best_cosine(grids, test_frame.true_flow)
        yield name, [cosine, np.nan, correlation]


def score_clip(
    clip: EvaluationClip, other_clip_flows: Float32Array, options: Namespace
) -> dict[str, list[list[float]]]:
    """Return each method's scores for each test frame, and print their means."""
    adaptation = None
    title = clip.name
    if "adapted" in options.methods:
        adaptation, seconds = measure_cpu_time(
            lambda: fine_tune.create_adaptation(
                clip.examples, clip.frame_rate, weights_file=options.weights
            )
        )
        title += f", adapted in {clip.preprocessing_seconds + seconds:.0f} CPU s"
    scores = defaultdict[str, list[list[float]]](list)
    adapted_count = 0
    for test_frame in clip.test_frames[: options.frames]:
        # The control image is from the same clip, so a prior on subject position does not help.
        distant_example = np.abs(clip.examples["frame"] - test_frame.frame).argmax()
        inputs = {
            "still": (test_frame.image, [], None),
            "shot": (test_frame.image, test_frame.context_images, None),
            "adapted": (test_frame.image, test_frame.context_images, adaptation),
            "wrong": (clip.examples["still"][distant_example], [], None),
        }
        for method in options.methods:
            if method == "baselines":
                for name, row in score_baselines(clip, other_clip_flows, test_frame):
                    scores[name].append(row)
                continue
            predictor = StillPredictor(*inputs[method], weights_file=options.weights)
            adapted_count += predictor.uses_adaptation
            scores[method].append(score_predictor(predictor, clip, test_frame, options.animate))
    print_scores(f"{title}; the adaptation answered {adapted_count} times", scores)
    return scores


def print_scores(title: str, scores: dict[str, list[list[float]]]) -> None:
    print_table(
        title,
        ["Method", "Frames", f"Best-of-{SAMPLE_COUNT} cosine, sampled", "Animated", "Where"],
        ([method, len(rows), *np.mean(rows, 0)] for method, rows in scores.items()),
    )


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--weights", type=Path, help="instead of the shipped ones")
    parser.add_argument("--clips", nargs="+", default=["eval/*"], help="patterns under footage/")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--frames", type=int, help="score only this many frames of each clip")
    parser.add_argument("--no-animate", dest="animate", action="store_false", help="is faster")
    parser.add_argument("--cache", type=Path, help="directory in which to keep the decoded clips")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    paths = sorted(
        path for pattern in options.clips for path in (options.folder / "footage").glob(pattern)
    )
    clips = [clip for path in paths if (clip := load_clip(path, options)).test_frames]
    all_scores = defaultdict[str, list[list[float]]](list)
    for clip in clips:
        other_clips = [other for other in clips if other is not clip] or clips
        other_clip_flows = np.concatenate([other.examples["flow"] for other in other_clips])
        for method, rows in score_clip(clip, other_clip_flows, options).items():
            all_scores[method] += rows
    print_scores("All clips", all_scores)


if __name__ == "__main__":
    main()
