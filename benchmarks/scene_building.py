"""Measure the canvas and the wall with 30 tiles at 3840 × 1080, on the available OpenGL.

The scenes are the window's Decomposition view (canvas), a wall of tiles alone (tiles), and the
default wall with the reconstruction beside them (wall).

CPU time covers layout, advection, tessellation, uploads and OpenGL state, but not decoding.
Rasterization is the GPU's work, so it is disabled for that figure. Frame rates are in wall-clock
time, and include building the scene and waiting for OpenGL on one thread.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from vispy import gloo

import errant_gui
from benchmarks.harness import create_argument_parser, measure_cpu_time, print_table
from errant_gui.api.installation import running_order, set_programme
from errant_gui.core.types import ImageArray
from errant_gui.installation.programme.channels import Channel
from errant_gui.installation.programme.frame_source import ProgrammeFrameSource
from errant_gui.installation.programme.model import Clip, Programme
from errant_gui.installation.programme.scene_builder import ProgrammeSceneBuilder
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.project.project import Project
from errant_gui.project.sub_dictionaries import describe_sub_dictionaries
from errant_gui.render.gl.context import create_hidden_canvas, is_software_opengl
from errant_gui.render.gl.renderer import SceneRenderer
from errant_gui.render.qt.application import ensure_qt_application
from errant_gui.render.qt.text_atlas import build_text_atlas
from errant_gui.render.scene import Rect, Scene
from errant_gui.render.scene_builder import SceneBuilder, ShotMotion
from errant_gui.render.tile_layout import layout_tiles
from errant_gui.render.view_state import ViewState

SIZE = WIDTH, HEIGHT = 3840, 1080
TILE_COUNT = 30
FRAME_RANGE = range(128, 160)
"""Late enough for streaklines of the default trail to have their full length."""
REPEAT_COUNT = 4

type SceneSource = Callable[[int], Scene]


def create_project(film_path: Path, project_directory: Path) -> None:
    """Analyze the film's longest shot into `TILE_COUNT` parts, and make it the programme."""
    errant_gui.analyze(film_path, project_directory, workers=1)
    with Project(project_directory) as project:
        (film,) = project.films.values()
        shot = max(film.shots, key=lambda shot: len(shot.frames))
        project.set_edits(film.id, film.apply_shot_override(shot, TILE_COUNT, TILE_COUNT))
    errant_gui.analyze(film_path, project_directory, workers=1)
    programme = Programme(entries=(Clip.from_shot(film, shot),), tile_count=TILE_COUNT)
    set_programme(project_directory, programme)


def create_canvas_source(order: RunningOrder, frame_source: ProgrammeFrameSource) -> SceneSource:
    """Return the scenes of the window's Decomposition view."""
    film = order.cues[0].film
    shot = order.cues[0].shot
    assert film
    assert shot
    decomposition = order.results.load_decomposition(film, shot, order.settings)
    parts = describe_sub_dictionaries(film, shot, decomposition, order.settings.dictionary)
    assert len(parts) == TILE_COUNT
    motion = ShotMotion.from_shot(film, shot, decomposition)
    builder = SceneBuilder()
    view = ViewState()

    def build_scene(frame: int) -> Scene:
        tiles = layout_tiles(view, parts, film.index.aspect, SIZE, 1)
        image_size = int(tiles[0].rect.width), int(tiles[0].rect.height)
        image = frame_source.get_image(film, shot.frames.start + frame, image_size, False)
        return builder.build_scene(tiles, image, motion, parts, frame, view.style, SIZE, 1)

    return build_scene


def create_wall_source(builder: ProgrammeSceneBuilder, *channels: Channel) -> SceneSource:
    """Return the scenes of a wall that shows `channels` side by side."""
    width = WIDTH // len(channels)
    rects = [(each, Rect(index * width, 0, width, HEIGHT)) for index, each in enumerate(channels)]
    return lambda frame: builder.build_canvas_scenes(frame, [(SIZE, rects)])[0]


def play_frames(build_scene: SceneSource, draw: Callable[[Scene], object], frames: range) -> None:
    for frame in frames:
        draw(build_scene(frame))


def measure_cpu_ms(build_scene: SceneSource, draw: Callable[[Scene], object]) -> float:
    """Return the mean CPU time per frame of the fastest playback of `FRAME_RANGE`."""
    durations = []
    for _ in range(REPEAT_COUNT):
        draw(build_scene(FRAME_RANGE.start - 1))  # The seek is not timed.
        durations.append(measure_cpu_time(lambda: play_frames(build_scene, draw, FRAME_RANGE))[1])
    return 1000 * min(durations) / len(FRAME_RANGE)


def measure_playback(
    build_scene: SceneSource, use_software: bool, frame_count: int
) -> tuple[float, ImageArray]:
    """Return frames per second, and the RGB image of the last frame of `FRAME_RANGE`."""
    renderer = SceneRenderer(build_text_atlas, use_software)

    def draw(scene: Scene) -> None:
        renderer.draw(scene)
        gloo.finish()

    draw(build_scene(FRAME_RANGE.stop - frame_count - 1))
    start_time = time.perf_counter()
    play_frames(build_scene, draw, FRAME_RANGE[-frame_count:])
    frame_rate = frame_count / (time.perf_counter() - start_time)
    return frame_rate, gloo.read_pixels((0, 0, *SIZE), alpha=False)


def measure_source(build_scene: SceneSource, image_stem: Path) -> dict[str, float]:
    """Return the figures by column title, and save the image of each renderer."""
    figures = {"Build, CPU ms": measure_cpu_ms(build_scene, lambda scene: None)}
    with (
        patch.object(gloo.gl, "glDrawArrays", lambda *_: None),
        patch.object(gloo.gl, "glClear", lambda *_: None),
    ):
        renderer = SceneRenderer(build_text_atlas, use_software=False)
        figures["With upload"] = measure_cpu_ms(build_scene, renderer.draw)
    images = []
    for name, use_software in (("OpenGL", False), ("Software", True)):
        frame_count = (8 if use_software else 2) if is_software_opengl() else len(FRAME_RANGE)
        figures[f"{name}, frames/s"], image = measure_playback(
            build_scene, use_software, frame_count
        )
        cv2.imwrite(f"{image_stem}-{name.lower()}.png", image[..., ::-1])
        images.append(image)
    figures["PSNR of the two, dB"] = cv2.PSNR(*images)
    differences = cv2.absdiff(*images).max(axis=2)
    figures["Pixels > 16 apart, %"] = 100 * float(np.mean(differences > 16))
    return figures


def measure_tree(order: RunningOrder, output_directory: Path) -> dict[str, dict[str, float]]:
    """Return the figures of each scene, for the `errant_gui` that this process imported."""
    ensure_qt_application()
    canvas = create_hidden_canvas()
    print(*map(gloo.gl.glGetParameter, (gloo.gl.GL_RENDERER, gloo.gl.GL_VERSION)), flush=True)
    output_directory.mkdir(parents=True, exist_ok=True)
    with (
        closing(ProgrammeFrameSource(None, False)) as frame_source,
        ProgrammeSceneBuilder(order) as builder,
        patch.object(ProgrammeFrameSource, "get_image", cache(ProgrammeFrameSource.get_image)),
        gloo.FrameBuffer(gloo.Texture2D((HEIGHT, WIDTH, 4))),
    ):
        sources = {
            "canvas": create_canvas_source(order, frame_source),
            "tiles": create_wall_source(builder, Channel.DECOMPOSITION),
            "wall": create_wall_source(builder, Channel.DECOMPOSITION, Channel.RECONSTRUCTION),
        }
        results = {
            name: measure_source(source, output_directory / name)
            for name, source in sources.items()
        }
    canvas.close()
    (output_directory / "figures.json").write_text(json.dumps(results))
    return results


def print_figures(title: str, results: dict[str, dict[str, float]]) -> None:
    rows = [(name, *figures.values()) for name, figures in results.items()]
    print_table(title, ("Scene", *results["canvas"]), rows)


def compare_with_baseline(output_directory: Path, baseline_directory: Path) -> None:
    directories = output_directory, baseline_directory
    current, baseline = (json.loads((each / "figures.json").read_text()) for each in directories)
    rows = [
        (
            name,
            *(current[name][key] / baseline[name][key] for key in ("Build, CPU ms", "With upload")),
            cv2.PSNR(*(cv2.imread(str(each / f"{name}-software.png")) for each in directories)),
        )
        for name in current
    ]
    print_table("Relative to the baseline", ("Scene", "Build", "With upload", "PSNR, dB"), rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--film", default="eval/crosswalk.mp4", help="relative to footage/")
    parser.add_argument("--baseline", type=Path, help="another checkout to measure too")
    parser.add_argument("--project", type=Path, help="where to keep the project between runs")
    parser.add_argument("--output", type=Path, help="where to keep the images")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        project_directory = arguments.project or Path(temporary_directory, "project")
        output_directory = arguments.output or Path(temporary_directory)
        if arguments.baseline:  # It runs first, so that both checkouts can open the project.
            command = [sys.executable, "-P", __file__, arguments.folder, "--film", arguments.film]
            command += ["--project", project_directory, "--output", output_directory / "baseline"]
            subprocess.run(
                command, env=os.environ | {"PYTHONPATH": str(arguments.baseline)}, check=True
            )
        if not project_directory.exists():
            create_project(arguments.folder / "footage" / arguments.film, project_directory)
        results = measure_tree(running_order(project_directory), output_directory)
        print_figures(str(Path(errant_gui.__file__).parents[1]), results)
        if arguments.baseline:
            compare_with_baseline(output_directory, output_directory / "baseline")


if __name__ == "__main__":
    main()
