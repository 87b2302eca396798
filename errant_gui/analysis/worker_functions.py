"""Functions that run in worker processes. They return results; only the scheduler writes them.

Heavy modules are imported lazily, so that the GUI process does not load them.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from errant_gui.analysis.frame_digests import FrameDigests
from errant_gui.concurrency.executors import limit_to_single_thread
from errant_gui.core.settings import DictionarySettings, FlowSettings
from errant_gui.core.types import BoolArray
from errant_gui.media.index import FilmIndex
from errant_gui.motion.decomposition import Decomposition
from errant_gui.motion.flow_measurement import FlowMeasurement
from errant_gui.project.array_cache import ShotFlow
from errant_gui.shots.boundaries import ShotBoundary
from errant_gui.shots.exclusions import Exclusion
lazy from errant_gui.analysis.digest_reader import DigestReader
lazy from errant_gui.analysis.picture_flow import measure_picture_flow
lazy from errant_gui.media import format_scan, indexer
lazy from errant_gui.media.format_scanner import encode_records
lazy from errant_gui.media.reader import FilmReader
lazy from errant_gui.motion.decomposition import decompose
lazy from errant_gui.shots.detection import detector


class FrameScan(NamedTuple):
    """The results of `scan_frames` for one chunk."""

    boundaries: list[ShotBoundary]
    """Empty unless `find_cuts` is set."""
    exclusions: list[Exclusion]
    signature_blocks: dict[int, bytes]
    format_block: bytes | None
    """Encoded `FrameRecords`, or None unless `scan_format` is set."""
    has_format_change: bool


class FlowResult(NamedTuple):
    """The results of `solve_flow`."""

    flows: list[FlowMeasurement]
    signature_blocks: dict[int, bytes]
    digests: FrameDigests


def refine_index(path: Path, index: FilmIndex) -> FilmIndex:
    limit_to_single_thread()
    return indexer.refine_index(path, index)


def detect_boundaries(
    path: Path, index: FilmIndex, frame_range: range
) -> tuple[list[ShotBoundary], dict[int, bytes]]:
    """Return the boundaries in `frame_range`, and its block of frame signatures."""
    limit_to_single_thread()
    with DigestReader(path, index) as reader:
        boundaries = detector.detect_boundaries(reader, index, frame_range)
        return boundaries, reader.encode_signature_blocks([frame_range])


def scan_frames(
    path: Path,
    index: FilmIndex,
    frame_range: range,
    find_cuts: bool,
    scan_format: bool,
    digests: FrameDigests,
) -> FrameScan:
    """Scan `frame_range`. Only the frames that are not in `digests` are decoded."""
    limit_to_single_thread()
    if scan_format and not all(
        frame in digests and digests[frame].format_record for frame in frame_range
    ):
        digests = {}  # A format record depends on the previous frame, so there must be no gap.
    with DigestReader(path, index, digests) as reader:
        if scan_format:
            reader.start_format_scan(frame_range)
        exclusions = detector.detect_exclusions(reader, index, frame_range)
        boundaries = detector.detect_boundaries(reader, index, frame_range) if find_cuts else []
        signature_blocks = reader.encode_signature_blocks([frame_range])
        if not scan_format:
            return FrameScan(boundaries, exclusions, signature_blocks, None, False)
        digests = reader.collect_digests(frame_range)
        block = encode_records(digest.format_record for digest in digests.values())
        has_format_change = format_scan.has_passages(index, block)
        return FrameScan(boundaries, exclusions, signature_blocks, block, has_format_change)


def apply_format_scan(index: FilmIndex, blocks: list[bytes]) -> FilmIndex:
    return format_scan.apply_format_scan(index, blocks)


def solve_flow(
    path: Path,
    index: FilmIndex,
    chunks: list[range],
    settings: FlowSettings,
    signature_ranges: list[range],
    digest_frames: range = range(0),
    scan_format: bool = False,
) -> FlowResult:
    """Solve adjacent `chunks` independently, in one pass over the film.

    The pass also gives the signatures of `signature_ranges`, and the digests of `digest_frames`,
    which have format records if `scan_format` is set.
    """
    limit_to_single_thread()
    if not (signature_ranges or digest_frames):
        with FilmReader(path, index) as plain_reader:
            flows = [measure_picture_flow(plain_reader, chunk, settings) for chunk in chunks]
            return FlowResult(flows, {}, {})
    with DigestReader(path, index) as reader:
        if digest_frames and scan_format:
            reader.start_format_scan(digest_frames)
        return FlowResult(
            [measure_picture_flow(reader, chunk, settings) for chunk in chunks],
            reader.encode_signature_blocks(signature_ranges),
            reader.collect_digests(digest_frames),
        )


def fit_dictionary(
    flow: ShotFlow, settings: DictionarySettings, training_pairs: range | BoolArray
) -> Decomposition:
    limit_to_single_thread()
    return decompose(flow.load_if_small(), settings, _remove_failed_pairs(flow, training_pairs))


def _remove_failed_pairs(flow: ShotFlow, pairs: range | BoolArray) -> range | BoolArray:
    """Return `pairs` without those whose flow failed, unless they are the majority, as in fire."""
    if not flow.has_diagnostics:
        return pairs
    is_selected = np.zeros(len(flow), bool)
    is_selected[pairs] = True
    is_reliable = is_selected & ~flow.load_diagnostics().is_failed
    return is_reliable if 2 * is_reliable.sum() > is_selected.sum() else pairs
