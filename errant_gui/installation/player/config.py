"""Player configuration: the source and the venue, validated before any window opens."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import av

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Size
from errant_gui.installation.player.alignment_transfer import find_source_project, load_video_hours
from errant_gui.installation.programme.model import Programme
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.model import MAX_OUTPUT_COUNT, Venue, get_output_names
from errant_gui.installation.video_metadata import ProjectionMetadata, get_side_paths
from errant_gui.media.audio_file import validate_audio_file
from errant_gui.media.container import open_video_stream
from errant_gui.project.film_location import is_missing
from errant_gui.project.project import Project, find_project_directory
from errant_gui.render.warp import Warp


@dataclass(frozen=True)
class PlayerConfig:
    """What the player shows, in which venue and on which screens."""

    paths: tuple[Path, ...]
    """A project directory, one spanned video, or one video per output."""
    venue: Venue
    alignment_key: str
    """Key under which this computer stores the alignments."""
    metadata: ProjectionMetadata | None = None
    """Metadata of the videos. None for a project."""
    project_directory: Path | None = None
    """The project that `venue` came from, if it is on this computer. It receives the alignment."""
    screen_names: tuple[str, ...] = ()
    loop_count: int | None = None
    overridden_site_hours: str | None = None
    """The site's hours, if `venue.hours` replaces them until they are changed."""
    audio: str | None = None
    """Overrides the source's audio, with a value of `Programme.audio`."""
    venue_source: str | None = None
    """The preset name or project path whose venue replaces that of the videos."""

    def override_audio(self, audio: str | None) -> Self:
        """Return a copy that plays `audio`. Raise `ErrantError` if it is an unreadable file."""
        if audio is None:
            return self
        programme = Programme().changed(audio=audio)
        if programme.audio_path:
            validate_audio_file(programme.audio_path)
        return replace(self, audio=programme.audio)

    @property
    def title(self) -> str:
        return text_format.format_list(path.name for path in self.paths)

    @property
    def show_key(self) -> str:
        """Key that identifies the played path and the source of its venue across runs."""
        parts = self.paths[0].resolve(), self.venue_source or ""
        return " ".join(os.fsencode(part).hex() for part in parts)

    @property
    def baked_venue(self) -> Venue | None:
        """The venue whose keystone and blend are already applied to the frames, if any."""
        return self.metadata.venue if self.metadata and self.metadata.baked else None

    def get_scene_index(self, side: int, venue: Venue) -> int:
        """Return which of the source's scenes output `side` shows. Videos match by content."""
        if self.metadata is None or self.metadata.baked:
            return side
        file_contents = list(map(self.metadata.venue.get_content, range(len(venue.outputs))))
        content = venue.get_content(side)
        is_moved = file_contents[side] is not content and file_contents.count(content) == 1
        return file_contents.index(content) if is_moved else side

    def get_warp(self, side: int, venue: Venue) -> Warp:
        """Return the warp to apply to `side`, excluding any that is baked into the frames."""
        return (
            venue.get_warp(side).relative_to(self.baked_venue.get_warp(side))
            if self.baked_venue
            else venue.get_warp(side)
        )

    def matches_venue(self, project_venue: Venue) -> bool:
        """Return False if the project has changed to another venue since the video's export."""
        return self.metadata is None or (
            project_venue.name == self.venue.name
            and len(project_venue.outputs) == len(self.venue.outputs)
        )

    def save_alignments(self, venue: Venue) -> str:
        """Save the alignments of `venue` and return a phrase that says where they are stored."""
        directory = self.project_directory
        if self.metadata:
            storage.save_alignments(self.alignment_key, venue)
        stored_venue = None
        with suppress(ErrantError):  # The project may have been moved or damaged meanwhile.
            stored_venue = resolve_venue(directory) if directory else None
        if not (directory and stored_venue and self.matches_venue(stored_venue)):
            storage.save_alignments(self.alignment_key, venue)
            return "on this computer"
        alignment_key = storage.compute_alignment_key(stored_venue, directory)
        try:
            with Project(directory) as project:
                project.set_document(stored_venue.replace_alignments(venue.alignments))
        except ErrantError:
            storage.save_alignments(alignment_key, venue)
            return "on this computer for the project, which is read-only or open in a window"
        storage.save_alignments(alignment_key, None)
        return "in the project"


@dataclass(frozen=True)
class _VideoInfo:
    path: Path
    metadata: ProjectionMetadata | None
    size: Size
    frame_count_and_rate: tuple[int, av.AVRational]


def _probe_video(path: Path) -> _VideoInfo:
    with open_video_stream(path) as (container, stream):
        codec = stream.codec_context
        size = round(codec.width * (stream.sample_aspect_ratio or 1)), codec.height
        frame_count_and_rate = stream.frames, stream.guessed_rate
        return _VideoInfo(
            path.absolute(),
            ProjectionMetadata.from_tags(container.metadata),
            size,
            frame_count_and_rate,
        )


def _add_other_outputs(video: _VideoInfo) -> list[_VideoInfo]:
    """Return `video` and, if it contains only one output, the videos of the other outputs."""
    if video.metadata is None or (index := video.metadata.output_index) is None:
        return [video]
    output_count = len(video.metadata.venue.outputs)
    name = get_output_names(output_count)[index % output_count]
    base_path = video.path.with_stem(video.path.stem.removesuffix(f"-{name}"))
    videos = [video]
    for other_index, other_path in enumerate(get_side_paths(base_path, output_count)):
        if other_index != index:
            if is_missing(other_path):
                raise ErrantError(
                    f"{video.path.name} is for one projector, and {other_path.name} is not in the "
                    "same folder. Put them in one folder, or name all the files."
                )
            videos.append(_probe_video(other_path))
    return videos


def _is_one_export(videos: Sequence[_VideoInfo]) -> bool:
    """Return whether `videos` are the outputs of one export, or other videos of equal length."""
    metadata = videos[0].metadata
    if metadata and len(metadata.venue.outputs) != len(videos):
        return False
    return all(
        video.metadata == (metadata and metadata.select_output(index))
        and video.frame_count_and_rate == videos[0].frame_count_and_rate
        for index, video in enumerate(videos)
    )


def _probe_videos(paths: Sequence[Path]) -> list[_VideoInfo]:
    """Return one spanned video, or a matching video for each output in order."""
    if len(paths) == 1 and not paths[0].exists():
        first_paths = (get_side_paths(paths[0], count)[0] for count in (2, MAX_OUTPUT_COUNT))
        paths = [next(filter(Path.exists, first_paths), paths[0])]
    videos = [_probe_video(path) for path in paths]
    videos = _add_other_outputs(videos[0]) if len(videos) == 1 else videos
    videos.sort(key=lambda video: (video.metadata.output_index or 0) if video.metadata else 0)
    if len(videos) > 1 and not _is_one_export(videos):
        names = " and ".join(video.path.name for video in videos)
        parts = "left and right halves" if len(videos) == 2 else "outputs"
        raise ErrantError(
            f"{names} are not the {parts} of one export: they differ in length or venue, or one "
            "is missing. Export them again."
        )
    return videos


def _get_frame_sizes(videos: Sequence[_VideoInfo], metadata: ProjectionMetadata) -> list[Size]:
    """Return the size of each output's frame in `videos`, which may have been rescaled."""
    if len(videos) > 1:
        return [video.size for video in videos]
    widths, heights = zip(*metadata.frame_sizes, strict=True)
    video_width, video_height = videos[0].size
    return [
        (width * video_width // sum(widths), height * video_height // max(heights))
        for width, height in metadata.frame_sizes
    ]


def _fit_venue_to_videos(
    venue: Venue, videos: Sequence[_VideoInfo], metadata: ProjectionMetadata
) -> Venue:
    """Return `venue` with the frame sizes of `videos`."""
    sizes = _get_frame_sizes(videos, metadata)
    if len(sizes) != len(venue.outputs):
        raise ErrantError(
            f"The venue “{venue.name}” has an output count of {len(venue.outputs)}, and "
            f"{videos[0].path.name} of {len(sizes)}. Export the programme for that venue."
        )
    if min(map(min, sizes)) < 64:
        raise ErrantError(
            f"{videos[0].path.name} is too small to project: each side must be at least 64 × 64 "
            "pixels. Export it at a larger size."
        )
    for index, size in enumerate(sizes):
        is_rotated = venue.outputs[index].orientation.quarter_turns and not metadata.baked
        width, height = size[::-1] if is_rotated else size
        venue = venue.replace_output(index, width=width, height=height)
    return venue


def resolve_venue(source: Path | str) -> Venue:
    """Return the venue of the project at `source`, or the preset named `source`."""
    if isinstance(source, str) and find_project_directory(Path(source)) is None:
        return storage.load_preset(source)
    with Project(Path(source), writable=False) as project:
        return project.get_document(Venue)


def create_player_config(paths: Sequence[Path], venue_source: str | None = None) -> PlayerConfig:
    """Validate `paths` and return the configuration that plays them.

    `venue_source` is a preset name or a project path whose venue replaces that of `paths`.
    """
    project_directories = [
        directory for path in paths if (directory := find_project_directory(path))
    ]
    max_path_count = 1 if project_directories else MAX_OUTPUT_COUNT
    if not 1 <= len(paths) <= max_path_count:
        raise ErrantError(
            "Name one project, one spanned file, or a file for each of up to 4 outputs."
        )
    if project_directories:
        base_venue = resolve_venue(venue_source or project_directories[0])
        alignment_key = storage.compute_alignment_key(base_venue, project_directories[0])
        return PlayerConfig(
            (project_directories[0],),
            storage.apply_saved_alignments(alignment_key, base_venue),
            alignment_key,
            None,
            None if venue_source else project_directories[0],
        )
    if paths[0].is_dir():
        raise ErrantError(f"{paths[0]} is not an Errant project. Name a project or a video file.")
    videos = _probe_videos(paths)
    override = resolve_venue(venue_source) if venue_source else None
    # Another program's video is taken to match the given venue, or the default one.
    untagged_venue = Venue().set_output_count(len(videos)) if len(videos) > 1 else Venue()
    metadata = videos[0].metadata or ProjectionMetadata(
        venue=override if override and len(override.outputs) != 2 else untagged_venue
    )
    base_venue = _fit_venue_to_videos(override or metadata.venue, videos, metadata)
    alignment_key = storage.compute_alignment_key(base_venue)
    paths = tuple(video.path for video in videos)
    project_directory = (
        find_project_directory(Path(venue_source))
        if venue_source
        else find_source_project(paths[0])
    )
    venue = storage.apply_saved_alignments(alignment_key, base_venue)
    if override is None:
        venue = venue.changed(hours=load_video_hours(paths[0], venue.hours))
    return PlayerConfig(
        paths, venue, alignment_key, metadata, project_directory, venue_source=venue_source
    )
