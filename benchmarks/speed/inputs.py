"""Benchmark films of various sizes, encoded from the evaluation clips, and their projects."""

import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.speed.processes import ProcessMeasurement, run_errant

_FORWARD_REVERSE_FILTER = "split[a][b];[b]reverse[r];[a][r]concat"
_GRAIN_FILTER = "noise=alls=3:allf=t"


@dataclass(frozen=True)
class FilmSpec:
    clip_name: str
    filters: str
    bitrate: str
    """Bits per second, in ffmpeg notation."""
    repeat_count: int = 1


_HD_FILTERS = f"fps=24,scale=1920:1080,{_GRAIN_FILTER}"
_LONG_240P_SPEC = FilmSpec(
    "crosswalk", f"fps=24,trim=end_frame=240,scale=426:240,{_FORWARD_REVERSE_FILTER}", "600k", 30
)
_HD_SHOTS = "tears_of_steel_lab", f"trim=start=13:end=23,setpts=PTS-STARTPTS,{_HD_FILTERS}"
FILM_SPECS = {
    "2 frames, 240p": FilmSpec("crosswalk", "trim=end_frame=2,scale=426:240", "600k"),
    "10 s, 1080p": FilmSpec(*_HD_SHOTS, "3M"),
    "2 s, 4K": FilmSpec(
        "ball_juggling", f"trim=end_frame=48,scale=3840:2160,{_GRAIN_FILTER}", "30M"
    ),
    "10 min take, 240p": _LONG_240P_SPEC,
    "2,000 shots, 240p": _LONG_240P_SPEC,
    "2 min of shots, 1080p": FilmSpec(*_HD_SHOTS, "8M", 12),
    "2 min take, 1080p": FilmSpec(
        "crosswalk", f"trim=end_frame=120,{_HD_FILTERS},{_FORWARD_REVERSE_FILTER}", "8M", 12
    ),
    "20 s take, 240p": replace(_LONG_240P_SPEC, repeat_count=1),
    "2 h, 1080p": FilmSpec(*_HD_SHOTS, "3M", 720),
    "2 frames, 720p": FilmSpec("crosswalk", "trim=end_frame=2,scale=1280:720", "3M"),
}
FEATURE_FILM_NAMES = tuple(FILM_SPECS)[:5]
"""The films on which every feature is timed."""


def _run_ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


@dataclass(frozen=True)
class BenchmarkInputs:
    """Creates each film and project on first use."""

    data_directory: Path
    cache_directory: Path

    def _get_cache_path(self, name: str, suffix: str = "") -> Path:
        self.cache_directory.mkdir(parents=True, exist_ok=True)
        return self.cache_directory / ("".join(filter(str.isalnum, name)) + suffix)

    def get_film(self, name: str) -> Path:
        spec = FILM_SPECS[name]
        path = self._get_cache_path(
            next(key for key in FILM_SPECS if FILM_SPECS[key] == spec), ".mp4"
        )
        if not path.exists():
            single_pass_path = self._get_cache_path("once", ".mp4")
            source_path = self.data_directory / "footage/eval" / spec.clip_name
            encoder_options = (
                "-an",
                "-c:v",
                "libx264",
                "-preset",
                "veryfast",
                "-g",
                48,
                "-b:v",
                spec.bitrate,
            )
            _run_ffmpeg(
                "-i",
                f"{source_path}.mp4",
                "-filter_complex",
                spec.filters,
                *encoder_options,
                single_pass_path,
            )
            _run_ffmpeg(
                "-stream_loop", spec.repeat_count - 1, "-i", single_pass_path, "-c", "copy", path
            )
        return path

    def analyze_film(self, name: str) -> ProcessMeasurement:
        """Analyze the film `name` in a new project and return the measurement.

        The ten-minute film uses `preview` flow, which its 2,000-shot variant reuses from the cache.
        """
        project_directory = self._get_cache_path(name)
        options = []
        shutil.rmtree(project_directory, ignore_errors=True)
        if FILM_SPECS[name] == _LONG_240P_SPEC:
            options += ["--flow", "preview"]
        if name.startswith("2,000"):
            shutil.copytree(self.get_project("10 min take, 240p"), project_directory)
            shot_list_path = self._get_cache_path("starts", ".csv")
            shot_list_path.write_text(
                "start_frame\n" + "".join(f"{index * 36 // 5}\n" for index in range(2000))
            )
            options += ["--shots", shot_list_path]
        return run_errant("analyze", self.get_film(name), "--project", project_directory, *options)

    def get_corpus_project(self) -> Path:
        """Return a project that contains all evaluation clips."""
        if not (project_directory := self._get_cache_path("corpus")).exists():
            run_errant(
                "analyze",
                *sorted(self.data_directory.glob("footage/eval/*")),
                "--project",
                project_directory,
            )
        return project_directory

    def get_project(self, name: str) -> Path:
        if not self._get_cache_path(name).exists():
            self.analyze_film(name)
        return self._get_cache_path(name)
