"""Score slow motion on held-out real frames, and compare it with a plain warp and RIFE 4.

Run as `python -m benchmarks.slow_motion FOLDER`, where the directory contains
`truth/slow_motion_runs.json` and `footage/eval`. `--rife` names a directory that contains RIFE 4's
`ifnet.py` and `flownet.pkl`. Without it, RIFE's recorded scores are shown, without times.
All methods run on one thread.
"""

import json
import runpy
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import av
import cv2
import numpy as np
import torch

from benchmarks.harness import create_argument_parser, measure_cpu_time, print_table
from errant_gui.core.types import ImageArray
from errant_gui.slowmo.field import create_field, sample_interpolated_frame
from errant_gui.slowmo.model.flows import get_directed_flows
from errant_gui.slowmo.model.interpolator import FrameInterpolator
from errant_gui.slowmo.model.priors import NeighborFrames
from errant_gui.slowmo.settings import InterpolationQuality

type InterpolationMethod = Callable[
    [ImageArray, ImageArray, Sequence[float], NeighborFrames], list[ImageArray]
]

RIFE = "RIFE 4"
BEST = "Best"
MAX_WIDTH = 960
INTERVAL_STARTS = {2: (0, 2, 4, 6), 4: (0,)}
"""The first frame of each scored interval of a run, by factor, as for the recorded scores."""
RECORDED_KEYS = {2: "rife_4", 4: "rife_4_factor_4"}
CONTEXT_FRAMES = 4
TIMED_INTERVAL_COUNT = 3


@dataclass(frozen=True)
class FrameRun:
    """A run of frames by index from its start, with the frames around it that are in its shot."""

    record: dict[str, Any]
    frames: dict[int, ImageArray]

    def interpolate(
        self, method: InterpolationMethod, start: int, gap: int, factor: int
    ) -> list[ImageArray]:
        times = [index / factor for index in range(1, factor)]
        neighbors = NeighborFrames(self.frames.get(start - gap), self.frames.get(start + 2 * gap))
        return method(self.frames[start], self.frames[start + gap], times, neighbors)


def read_run(data_directory: Path, record: dict[str, Any]) -> FrameRun:
    """Return RGB frames, indexed as stored and with any black bars, as for the recorded scores."""
    first = record["first"]
    cuts = json.loads((data_directory / "truth" / "cuts.json").read_bytes())
    clip_cuts = [0, *cuts.get(f"eval/{record['clip']}", [])]
    start = max(first - CONTEXT_FRAMES, *(cut for cut in clip_cuts if cut <= first))
    stop = min([first + record["frames"] + 2, *(cut for cut in clip_cuts if cut > first)])
    with av.open(str(data_directory / "footage" / "eval" / record["clip"])) as container:
        frames = islice(container.decode(video=0), start, stop)
        images = [frame.to_ndarray(format="rgb24") for frame in frames]
    height, width = images[0].shape[:2]
    if width > MAX_WIDTH:
        width, height = MAX_WIDTH, round(height * MAX_WIDTH / width)
        images = [
            cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA) for image in images
        ]
    images = [np.ascontiguousarray(image[: height // 8 * 8, : width // 8 * 8]) for image in images]
    return FrameRun(record, dict(enumerate(images, start - first)))


def interpolate_with_dis(
    first: ImageArray, second: ImageArray, times: Sequence[float], _neighbors: NeighborFrames
) -> list[ImageArray]:
    a, b = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second))
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    motion = (solver.calc(a, b, None) - solver.calc(b, a, None)) / 2
    field = create_field(motion, 0.5, a.shape[::-1])
    return [sample_interpolated_frame(first, second, field, t) for t in times]


def create_method(
    interpolator: FrameInterpolator, quality: InterpolationQuality, uses_neighbors: bool
) -> InterpolationMethod:
    def interpolate(
        first: ImageArray, second: ImageArray, times: Sequence[float], neighbors: NeighborFrames
    ) -> list[ImageArray]:
        neighbors = neighbors if uses_neighbors else NeighborFrames()
        return list(interpolator.interpolate(first, second, times, quality, neighbors))

    return interpolate


def load_rife(rife_directory: Path) -> InterpolationMethod:
    network = runpy.run_path(str(next(rife_directory.rglob("ifnet.py"))))["IFNet"]("cpu")
    weights = torch.load(next(rife_directory.rglob("flownet.pkl")), "cpu", weights_only=True)
    weights = {name.removeprefix("module."): tensor for name, tensor in weights.items()}
    network.load_state_dict({name: weights[name] for name in network.state_dict()})

    @torch.inference_mode()
    def interpolate(
        first: ImageArray, second: ImageArray, times: Sequence[float], _neighbors: NeighborFrames
    ) -> list[ImageArray]:
        height, width = first.shape[:2]
        pair = torch.from_numpy(np.dstack([first, second])).permute(2, 0, 1)[None] / 255
        padded = torch.nn.functional.pad(pair, (0, -width % 64, 0, -height % 64))
        frames = (network(padded, t, (16, 8, 4, 2, 1))[2][-1][0, :, :height, :width] for t in times)
        return [
            (255 * frame).round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().numpy()
            for frame in frames
        ]

    return interpolate


def score_run(run: FrameRun, method: InterpolationMethod, factor: int) -> float:
    return fmean(
        cv2.PSNR(frame, run.frames[index])
        for start in INTERVAL_STARTS[factor]
        for index, frame in enumerate(run.interpolate(method, start, factor, factor), start + 1)
    )


def print_scores(
    methods: dict[str, InterpolationMethod], runs: list[FrameRun], factor: int
) -> None:
    scores: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        scores[f"{RIFE}, as recorded"].append(run.record[RECORDED_KEYS[factor]])
        for name, method in methods.items():
            scores[name].append(score_run(run, method, factor))
    reference = scores.get(RIFE) or scores[f"{RIFE}, as recorded"]
    run_clips = np.array([run.record["clip"] for run in runs])
    clips = sorted(set(run_clips))
    rows = [
        [
            name,
            f"{fmean(values):.2f}",
            f"{np.subtract(values, reference).min():+.2f}",
            int((np.subtract(values, reference) < -1).sum()),
            *(f"{np.mean(values, where=run_clips == clip):.2f}" for clip in clips),
        ]
        for name, values in scores.items()
    ]
    header = ["Method", "PSNR, dB", "Worst run against RIFE", "Runs 1 dB below"]
    print_table(f"Factor {factor}", [*header, *(clip[:9] for clip in clips)], rows)


def print_times(methods: dict[str, InterpolationMethod], runs: list[FrameRun]) -> None:
    """Time consecutive intervals of each clip, as in an export. The first one is not counted."""
    seconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    for run in {run.record["clip"]: run for run in runs}.values():
        for name, method in methods.items():
            for factor in (2,) if name == RIFE else (2, 8):  # RIFE shares no work between frames.
                get_directed_flows.cache_clear()
                _, *durations = (
                    measure_cpu_time(partial(run.interpolate, method, start, 1, factor))[1]
                    for start in range(1, 1 + TIMED_INTERVAL_COUNT)
                )
                seconds[name, factor].append(fmean(durations) / (factor - 1))
    rows = []
    for (name, factor), values in seconds.items():
        ratio = f"1/{fmean(seconds[RIFE, 2]) / fmean(values):.1f}" if RIFE in methods else ""
        rows.append([name, factor, f"{1000 * fmean(values):.0f}", ratio])
    print_table("CPU time of a synthetic frame", ["Method", "Factor", "ms", "Of RIFE's"], rows)


def print_extrapolation_scores(interpolator: FrameInterpolator, runs: list[FrameRun]) -> None:
    repeated, extrapolated = [], []
    for run in runs:
        for start in INTERVAL_STARTS[2]:
            previous, last, target = (run.frames[start + offset] for offset in range(3))
            repeated.append(cv2.PSNR(last, target))
            extrapolated.append(cv2.PSNR(next(interpolator.extrapolate(previous, last, 1)), target))
    rows = [["Repeat the last", fmean(repeated)], ["Extrapolated", fmean(extrapolated)]]
    print_table("One frame beyond two", ["Method", "PSNR, dB"], rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--rife", type=Path, help="a directory with RIFE 4's code and weights")
    parser.add_argument("--weights", type=Path, help="other weights than those that Errant ships")
    parser.add_argument("--only", choices=["scores", "times"])
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    records = json.loads((options.folder / "truth" / "slow_motion_runs.json").read_bytes())
    runs = [read_run(options.folder, record) for record in records]
    interpolator = FrameInterpolator(options.weights)
    methods: dict[str, InterpolationMethod] = {
        "DIS warp": interpolate_with_dis,
        "Live": create_method(interpolator, InterpolationQuality.LIVE, uses_neighbors=False),
        BEST: create_method(interpolator, InterpolationQuality.BEST, uses_neighbors=True),
    }
    if options.rife:
        methods[RIFE] = load_rife(options.rife)
    if options.only != "scores":
        print_times(methods, runs)
    if options.only != "times":
        methods["Best, from two frames"] = create_method(
            interpolator, InterpolationQuality.BEST, uses_neighbors=False
        )
        for factor in INTERVAL_STARTS:
            print_scores(methods, runs, factor)
        print_extrapolation_scores(interpolator, runs)


if __name__ == "__main__":
    main()
