"""The stages of a slow-motion export, from cut detection to writing the output."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path

from errant_gui.concurrency.executors import get_cpu_count
from errant_gui.media.film_audio import open_audio_reader
from errant_gui.media.writer import encode_png, encode_video
from errant_gui.slowmo.export.cuts import (
    detect_enclosing_cuts,
    detect_missing_cuts,
    detect_missing_exclusions,
    expand_range,
)
from errant_gui.slowmo.export.frames import SlowMotionFrame, generate_slow_motion_frames
from errant_gui.slowmo.export.parallel import limit_library_threads, map_in_parallel
from errant_gui.slowmo.export.paths import format_frame_filename
from errant_gui.slowmo.export.range_analysis import RangeAnalysis
from errant_gui.slowmo.export.source import SlowMotionSource
from errant_gui.slowmo.export.timeline import SlowMotionTimeline
from errant_gui.slowmo.key_frames import KEY_FRAME_SEARCH_RADIUS
from errant_gui.slowmo.settings import InterpolationQuality, SlowMotionSettings
lazy from errant_gui.render.gl.offscreen import OffscreenRenderer
lazy from errant_gui.slowmo.export.overlay import overlay_streaklines

# Approximate relative costs per frame, used only to make progress advance evenly.
_SEARCH_COST = 1
_FLOW_COST = 10
_FRAME_COST = {InterpolationQuality.LIVE: 5, InterpolationQuality.BEST: 15}


class _StagedProgress:
    """Divides the progress range among stages whose costs become known one at a time."""

    def __init__(self, on_progress: Callable[[float], None]) -> None:
        self._on_progress = on_progress
        self._allocated_fraction = 0.0

    def add_stage(self, cost: float, remaining_cost: float) -> Callable[[float], None]:
        """Return the progress callback of the next stage, given the cost of all later stages."""
        start = self._allocated_fraction
        stage_fraction = (1 - self._allocated_fraction) * cost / (cost + remaining_cost)
        self._allocated_fraction += stage_fraction
        return lambda fraction: self._on_progress(start + stage_fraction * fraction)


def write_slow_motion(
    source: SlowMotionSource,
    frame_range: range,
    settings: SlowMotionSettings,
    staged_path: Path,
    on_progress: Callable[[float], None],
) -> None:
    """Write an MP4, or PNG files if `staged_path` is a directory. Its parent is temporary."""
    output_frame_count = (len(frame_range) + settings.extrapolate) * settings.factor
    progress = _StagedProgress(on_progress)
    interpolation_cost = output_frame_count * _FRAME_COST[settings.quality]
    with ExitStack() as stack:
        stack.enter_context(limit_library_threads(1))
        if settings.streaklines:
            # Create the renderer first, to fail early if OpenGL is unavailable.
            renderer = stack.enter_context(OffscreenRenderer(source.film.index.size))
        search_range = expand_range(frame_range, 2 * KEY_FRAME_SEARCH_RADIUS, source.film)
        film = detect_missing_cuts(
            source.film,
            search_range,
            progress.add_stage(len(search_range) * _SEARCH_COST, interpolation_cost),
        )
        output_frames: Iterator[SlowMotionFrame] = stack.enter_context(
            closing(generate_slow_motion_frames(film, frame_range, settings))
        )
        if settings.streaklines:
            film = detect_enclosing_cuts(film, frame_range, search_range)
            if source.settings.dictionary.skip_transitions:
                film = detect_missing_exclusions(film, frame_range)
            analysis = RangeAnalysis(
                replace(source, film=film), frame_range, staged_path.with_name("arrays")
            )
            analysis.analyze_missing_shots(
                progress.add_stage(analysis.unanalyzed_pair_count * _FLOW_COST, interpolation_cost)
            )
            last_position = frame_range[-1] if settings.extrapolate else frame_range.stop
            output_frames = overlay_streaklines(
                output_frames,
                film,
                last_position,
                analysis,
                source.settings.look.slow_motion_style,
                renderer,
            )
        output_frames = _report_frame_progress(
            output_frames, output_frame_count, progress.add_stage(interpolation_cost, 0)
        )
        if staged_path.is_dir():
            _write_png_sequence(
                staged_path,
                output_frames,
                output_frame_count,
                _format_metadata_comment(frame_range, settings),
            )
            return
        timeline = SlowMotionTimeline(film.index, frame_range, settings)
        with open_audio_reader(film.path, film.index) if settings.sound else nullcontext() as audio:
            audio_track = timeline.create_audio_track(audio) if audio else None
            images = (frame.image for frame in output_frames)
            encode_video(
                staged_path,
                images,
                timeline.timing,
                audio_track,
                _format_metadata_comment(frame_range, settings),
            )


def _report_frame_progress(
    frames: Iterable[SlowMotionFrame], output_frame_count: int, on_progress: Callable[[float], None]
) -> Iterator[SlowMotionFrame]:
    for frame_number, frame in enumerate(frames):
        on_progress(frame_number / output_frame_count)
        yield frame


def _format_metadata_comment(frame_range: range, settings: SlowMotionSettings) -> str:
    comment = (
        f"Contains synthetic frames. Errant made {settings.factor} frames from each of the "
        f"source's frames {frame_range.start}:{frame_range.stop} by interpolation."
    )
    if extrapolated_count := settings.extrapolate * settings.factor:
        comment += f" The last {extrapolated_count} are predicted and show nothing that was filmed."
    return comment


def _write_png_sequence(
    directory: Path, frames: Iterable[SlowMotionFrame], output_frame_count: int, comment: str
) -> None:
    def encode_frame(frame: SlowMotionFrame) -> bytes:
        kind = "Synthetic picture" if frame.is_synthetic else "The source's own picture"
        description = f"{kind}, at source frame {frame.position:.3f}"
        metadata = {"Software": "Errant", "Comment": comment, "Description": description}
        return encode_png(frame.image, metadata)

    with closing(map_in_parallel(encode_frame, frames, min(get_cpu_count(), 4))) as encoded_frames:
        for frame_number, png_data in enumerate(encoded_frames):
            (directory / format_frame_filename(frame_number, output_frame_count)).write_bytes(
                png_data
            )
