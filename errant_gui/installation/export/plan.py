"""The plan of a projection export: its output files, their size, warnings and preconditions."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_json

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Size
from errant_gui.installation.audio.mixer import count_samples
from errant_gui.installation.export.h264_levels import H264Level, select_h264_level
from errant_gui.installation.export.player_presets import PLAYER_LIMITS, PlayerLimits
from errant_gui.installation.export.settings import (
    ProjectionFormat,
    ProjectionQuality,
    ProjectionSettings,
)
from errant_gui.installation.programme.cue import CueState
from errant_gui.installation.programme.model import NO_AUDIO, Clip
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.canvases import layout_canvases
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.output import OutputContent
from errant_gui.installation.video_metadata import ProjectionMetadata, get_side_paths
from errant_gui.matching.settings import MatchViewSettings
from errant_gui.media.audio_file import validate_audio_file
from errant_gui.project.film import Film

_MAX_HARDWARE_DECODE_SIZE = 4096, 2304
_BITS_PER_PIXEL = {
    (ProjectionFormat.H264, ProjectionQuality.STANDARD): 0.3,
    (ProjectionFormat.H264, ProjectionQuality.FINEST): 0.5,
    (ProjectionFormat.PRORES, ProjectionQuality.STANDARD): 2.4,
    (ProjectionFormat.PRORES, ProjectionQuality.FINEST): 3.6,
}
"""Upper estimates for H.264, whose size depends on the content, and ProRes's target rates."""
_AUDIO_BIT_RATES = {ProjectionFormat.H264: 224_000, ProjectionFormat.PRORES: 2_304_000}


@dataclass(frozen=True)
class ProjectionOutput:
    """One video file of an export."""

    path: Path
    metadata: ProjectionMetadata

    @property
    def output_indices(self) -> range:
        """The venue's outputs that the file contains, side by side."""
        index = self.metadata.output_index
        return range(len(self.metadata.venue.outputs)) if index is None else range(index, index + 1)

    @property
    def frame_size(self) -> Size:
        sizes = [self.metadata.frame_sizes[index] for index in self.output_indices]
        return sum(width for width, _ in sizes), max(height for _, height in sizes)


@dataclass(frozen=True, eq=False)
class ProjectionExportPlan:
    """The frames, venue and settings of one export."""

    order: RunningOrder
    venue: Venue
    """Its frame sizes fit the target player, and are even, as the codecs require."""
    settings: ProjectionSettings
    frame_range: range
    is_downscaled: bool = False
    """Whether a frame size was reduced to fit the target player."""

    @classmethod
    def from_running_order(
        cls,
        order: RunningOrder,
        venue: Venue,
        settings: ProjectionSettings,
        frame_slice: slice = slice(None),
    ) -> ProjectionExportPlan:
        sizes = venue.output_sizes
        if limits := PLAYER_LIMITS.get(settings.player):
            settings = settings.changed(split=True, bake=True)
            sizes = list(map(limits.fit_size, sizes))
        is_downscaled = sizes != venue.output_sizes
        for index, (width, height) in enumerate(sizes):
            venue = venue.replace_output(index, width=width // 2 * 2, height=height // 2 * 2)
        stop = order.frames if frame_slice.stop is None else frame_slice.stop
        frame_range = range(frame_slice.start or 0, stop, frame_slice.step or 1)
        return cls(order, venue, settings, frame_range, is_downscaled)

    @property
    def player_limits(self) -> PlayerLimits | None:
        return PLAYER_LIMITS.get(self.settings.player)

    @cached_property
    def frame_sizes(self) -> list[Size]:
        """Frame size of each file."""
        return [output.frame_size for output in self.get_outputs(Path("projection"))]

    @property
    def frame_size_text(self) -> str:
        """The distinct frame sizes, such as "1920 × 1080 and 1280 × 800"."""
        return text_format.format_list(
            f"{size[0]} × {size[1]}" for size in dict.fromkeys(self.frame_sizes)
        )

    @property
    def seconds(self) -> float:
        return float(len(self.frame_range) / self.order.rate)

    @property
    def sample_range(self) -> range:
        """The audio samples that correspond to `frame_range`."""
        start = count_samples(self.frame_range.start, self.order.rate)
        return range(start, start + count_samples(len(self.frame_range), self.order.rate))

    def has_audio_track(self, output: ProjectionOutput) -> bool:
        """Return whether `output` has audio. Only the first file does, which avoids an echo."""
        return self.order.programme.audio != NO_AUDIO and 0 in output.output_indices

    def get_h264_level(self, frame_size: Size) -> H264Level | None:
        """Return the level of a file of `frame_size`, or None for ProRes."""
        is_h264 = self.settings.format is ProjectionFormat.H264
        return select_h264_level(frame_size, self.order.rate) if is_h264 else None

    @property
    def estimated_bytes(self) -> int:
        """Estimated total size of all output files."""
        pixel_count = sum(map(math.prod, self.frame_sizes)) * len(self.frame_range)
        bit_count = pixel_count * _BITS_PER_PIXEL[self.settings.format, self.settings.quality]
        if self.order.programme.audio != NO_AUDIO:
            bit_count += self.seconds * _AUDIO_BIT_RATES[self.settings.format]
        return round(bit_count / 8)

    @cached_property
    def films(self) -> list[Film]:
        return list(dict.fromkeys(cue.film for cue in self.order.cues if cue.film))

    @property
    def comment(self) -> str:
        comment = "Made with Errant: the motion of film, drawn as streaklines."
        if self.order.has_synthetic_frames:
            comment += " Contains synthetic frames: its slow motion was made by interpolation."
        return comment

    @property
    def warnings(self) -> list[str]:
        messages = []
        missing_entries = [cue.entry for cue in self.order.cues if cue.state is CueState.MISSING]
        if film_names := dict.fromkeys(
            clip.film_name for clip in missing_entries if isinstance(clip, Clip)
        ):
            shots_text = text_format.format_count(len(missing_entries), "shot")
            messages.append(
                f"Left out: {shots_text} of {', '.join(film_names)}, no longer in the project."
            )
        max_width, max_height = _MAX_HARDWARE_DECODE_SIZE
        if self.settings.format is ProjectionFormat.H264 and any(
            width > max_width or height > max_height for width, height in self.frame_sizes
        ):
            alternative = "ProRes" if self.settings.split else "a file per projector"
            messages.append(
                f"Many players stutter on H.264 above {max_width} × {max_height}. "
                f"Try this file on the exhibition's computer, or choose {alternative}."
            )
        if self.is_downscaled and (limits := self.player_limits):
            messages.append(
                f"{self.settings.player} decodes H.264 up to {limits.max_size[0]} × "
                f"{limits.max_size[1]}, so the files are reduced to {self.frame_size_text}. "
                "Set the player to scale them to its screen."
            )
        return messages

    def get_outputs(self, output_path: Path) -> list[ProjectionOutput]:
        metadata = ProjectionMetadata(baked=self.settings.bake, venue=self.venue)
        output_count = len(self.venue.outputs)
        if not self.settings.split or output_count == 1:
            return [ProjectionOutput(output_path, metadata)]
        return [
            ProjectionOutput(path, metadata.select_output(index))
            for index, path in enumerate(get_side_paths(output_path, output_count))
        ]

    def validate(self) -> None:
        """Raise `ErrantError` if the programme cannot be exported completely."""
        order = self.order
        frame_range = self.frame_range
        if (
            order.pending_cues
            and (film := order.pending_cues[0].film)
            and (shot := order.pending_cues[0].shot)
        ):
            shots_text = text_format.format_count(len(order.pending_cues), "shot")
            raise ErrantError(
                f"The programme has {shots_text} not analysed yet, "
                f"starting with shot {shot.number} of {film.display_name}. Let the analysis "
                "finish, in the window or with “errant analyze”, or take them out of the programme."
            )
        if not order.frames:
            raise ErrantError(
                "The programme is empty: no shot moves, or none was chosen. Add shots to it in "
                "the Exhibit workspace."
            )
        if frame_range.step != 1 or not 0 <= frame_range.start < frame_range.stop <= order.frames:
            raise ErrantError(
                f"The programme has no frames {frame_range.start}:{frame_range.stop}. "
                f"Choose a range within 0:{order.frames} that ends after it starts."
            )
        if audio_path := order.programme.audio_path:
            validate_audio_file(audio_path)
        for frame_size in self.frame_sizes:
            self.get_h264_level(frame_size)  # Raises if no H.264 level supports the frame size.
        if limits := self.player_limits:
            player = self.settings.player
            if self.settings.format is not ProjectionFormat.H264:
                raise ErrantError(f"{player} does not play ProRes. Choose H.264 (.mp4).")
            if order.rate > limits.max_frame_rate:
                raise ErrantError(
                    f"{player} plays at most {limits.max_frame_rate} frames a second, and the "
                    f"programme has {float(order.rate):g}. Lower the programme's frame rate."
                )

    @property
    def _has_gestus(self) -> bool:
        return any(output.content is OutputContent.GESTUS for output in self.venue.outputs) or any(
            isinstance(entry, Clip) and entry.gestus for entry in self.order.programme.entries or ()
        )

    @cached_property
    def resume_key(self) -> str:
        """Hash of all inputs that affect the frames, so a resumed export reuses no stale ones."""
        order = self.order
        venue = self.venue
        warps = list(map(venue.get_warp, range(len(venue.outputs)))) if self.settings.bake else None
        key_inputs: list[object] = [
            version("errant-gui"),
            self.settings,
            self.frame_range,
            order.rate,
        ]
        key_inputs += [
            venue.output_sizes,
            layout_canvases(venue),
            warps,
            order.programme.changed(audio=NO_AUDIO),  # Segments contain no audio.
            order.settings.look,
        ]
        for film in self.films:
            index = film.index
            edits = film.edits
            key_inputs += [index.key, index.rate, edits.parts, order.dictionary_keys[film.id]]
        for cue in order.playable_cues:
            if cue.film and cue.shot:
                cache_directory = order.results.get_dictionary_cache(
                    cue.film, cue.shot, order.settings
                )
                key_inputs += [cache_directory.directory.parts[-3:], cue.shot.frames, cue.start]
        if self._has_gestus:  # Its matches may come from any shot of the project.
            key_inputs += [
                order.project.get_document(MatchViewSettings),
                order.settings,
                [(film.index.key, film.edits) for film in order.project.films.values()],
            ]
        return hashlib.sha256(to_json(key_inputs, fallback=str)).hexdigest()[:12]
