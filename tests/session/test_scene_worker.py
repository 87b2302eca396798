"""Previews while the playhead moves, and the exact frame once it rests."""

import queue
from contextlib import closing
from dataclasses import replace

import av
import numpy as np
import pytest

from errant_gui import open_film
from errant_gui.concurrency.cancellation import CancellationToken, OperationCancelledError
from errant_gui.media.display_decoding import convert_to_planar
from errant_gui.project.film import Film
from errant_gui.render.view_state import CanvasMode, ViewState
from errant_gui.session import display_readers, preview_cache
from errant_gui.session.display_readers import ExactReader, PreviewReader
from errant_gui.session.preview_cache import PreviewCache
from errant_gui.session.preview_prefetcher import PreviewPrefetcher, PreviewRequest
from errant_gui.session.scene_worker import SceneRequest, SceneWorker
from tests.media.video_factory import save_video

FRAME_COUNT = 60
SIZE = 96, 64
LEVELS_PER_FRAME = 4


def load_film(path, **overrides):
    with open_film(path, **overrides) as reader:
        return Film(0, path, reader.index), list(reader.frames(range(reader.index.frames)))


def get_frame_number(image):
    """Return the frame number that the film encodes as the brightness of its top half."""
    return round(image[4 : len(image) // 2 - 4].mean() / LEVELS_PER_FRAME)


@pytest.fixture(scope="module")
def film_and_frames(tmp_path_factory):
    frames = np.empty((FRAME_COUNT, *SIZE[::-1], 3), np.uint8)
    frames[:] = LEVELS_PER_FRAME * np.arange(FRAME_COUNT).reshape(-1, 1, 1, 1)
    frames[:, SIZE[1] // 2 :] = np.random.default_rng(0).integers(60, 200, (SIZE[0], 3))
    options = "-c:v libx264 -preset veryfast -crf 10 -g 30 -bf 2 -b_strategy 0 -sc_threshold 0"
    path = save_video(tmp_path_factory.mktemp("film") / "ramp.mp4", frames, options=options)
    return load_film(path)


class SceneClient:
    def __init__(self):
        self._callbacks = queue.SimpleQueue()
        self.results = []
        self.worker = SceneWorker(self._callbacks.put, self.results.append)

    def submit(self, film, frame, **fields):
        view = ViewState(CanvasMode.OVERLAY)
        self.worker.submit(SceneRequest(film, frame, None, view, (400, 300), 1.0, **fields))

    def wait_for_result(self, film, frame, is_preview):
        while not (
            self.results
            and (result := self.results[-1]).request.film is film
            and (result.request.position, result.is_preview) == (frame, is_preview)
        ):
            self._callbacks.get(timeout=60)()
        return self.results[-1]


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setattr(SceneWorker, "_load_scene_builder", lambda *_: None)
    client = SceneClient()
    with closing(client.worker):
        yield client


@pytest.mark.parametrize("seed", range(3))
def test_scrubbing_ends_on_exact_frame(client, film_and_frames, seed):
    film, frames = film_and_frames
    rng = np.random.default_rng(seed)
    for _ in range(3):
        for frame in rng.integers(FRAME_COUNT, size=6).tolist():
            client.submit(film, frame)
        assert np.array_equal(client.wait_for_result(film, frame, False).scene.image, frames[frame])
    for result in client.results:
        assert get_frame_number(result.scene.image) == result.request.position


# Forward playback starts at a key frame, because a decoder that must catch up may drop frames.
@pytest.mark.parametrize("frame_range", [range(35), range(34, 24, -1)])
def test_playback_shows_previews_and_pause_shows_exact_frame(client, film_and_frames, frame_range):
    film, frames = film_and_frames
    for frame in frame_range:
        client.submit(film, frame, is_playing=True, speed=frame_range.step)
        result = client.wait_for_result(film, frame, True)
        assert get_frame_number(result.scene.image) == frame
    client.submit(film, frame)
    assert np.array_equal(client.wait_for_result(film, frame, False).scene.image, frames[frame])


def test_decode_override_does_not_reuse_previews(client, film_and_frames):
    film = film_and_frames[0]
    rotated_film, rotated_frames = load_film(film.path, rotation=180)
    for shown_film in (film, rotated_film):
        client.submit(shown_film, 0, is_playing=True)
        image = client.wait_for_result(shown_film, 0, True).scene.image
    assert np.abs(image - rotated_frames[0].astype(int)).mean() < 3


def test_missing_file_is_reported_during_playback(client, film_and_frames, tmp_path):
    film = replace(film_and_frames[0], path=tmp_path / "absent.mp4")
    client.submit(film, 3, is_playing=True)
    assert "no longer at" in str(client.wait_for_result(film, 3, False).error)


def test_late_reader_drops_frames_without_renumbering_others(film_and_frames):
    film = film_and_frames[0]
    with closing(PreviewReader(CancellationToken())) as reader:
        images = [reader.read_frame(film, frame, SIZE, frame < 20) for frame in range(FRAME_COUNT)]
    dropped_frames = [frame for frame, image in enumerate(images) if image is None]
    assert 5 <= len(dropped_frames) < 40
    for frame, image in enumerate(images):
        assert image is None or get_frame_number(image) == frame


def test_missing_hardware_device_falls_back_to_software(film_and_frames, monkeypatch):
    film, frames = film_and_frames
    monkeypatch.setattr(display_readers, "_MIN_HARDWARE_PIXEL_COUNT", 0)
    monkeypatch.setattr(display_readers, "find_hardware_device_type", lambda: "cuda")
    with closing(PreviewReader(CancellationToken())) as reader:
        assert np.array_equal(reader.read_frame(film, 7, SIZE, False), frames[7])


def test_cancelled_read_leaves_reader_usable(film_and_frames):
    film, frames = film_and_frames
    polls = iter(range(10))
    with closing(ExactReader()) as reader:
        with pytest.raises(OperationCancelledError):
            reader.read_frame(film, 25, SIZE, CancellationToken(lambda: next(polls) == 9))
        assert np.array_equal(reader.read_frame(film, 26, SIZE, CancellationToken()), frames[26])


def test_proxies_outlast_images_and_are_bounded(film_and_frames, monkeypatch):
    film, frames = film_and_frames
    monkeypatch.setattr(preview_cache, "MAX_IMAGE_BYTES", frames[0].nbytes)
    monkeypatch.setattr(preview_cache, "MAX_PROXY_BYTES", frames[0].nbytes)
    cache = PreviewCache()
    sizes = [cache.store_preview(film.index, frame, image) for frame, image in enumerate(frames)]
    cached_frames = [frame for frame in range(FRAME_COUNT) if cache.has_preview(film.index, frame)]
    assert len(cached_frames) > 3
    assert sum(sizes[frame] for frame in cached_frames) <= frames[0].nbytes
    assert not cache.has_sharp_preview(film.index, cached_frames[0], SIZE)
    proxy = cache.get_preview(film.index, cached_frames[0], SIZE)
    assert get_frame_number(proxy) == cached_frames[0]


def test_playback_shows_frame_of_decoder_far_behind_playhead(client, film_and_frames, monkeypatch):
    film = film_and_frames[0]
    client.submit(film, 0, is_playing=True, loop_range=range(1))
    client.wait_for_result(film, 0, True)

    def read_one_frame(self, film, frame, *_):
        """Deliver only frame 1, like a decoder that has not reached the others."""
        return film_and_frames[1][1] if frame == 1 else None

    monkeypatch.setattr(PreviewReader, "read_frame", read_one_frame)
    monkeypatch.setattr(PreviewPrefetcher, "_iter_playback_frames", lambda *_: iter(()))
    prefetcher = client.worker._frame_selector._prefetcher
    prefetcher._decode_preview(PreviewRequest(film, 1, SIZE), 1)
    client.submit(film, FRAME_COUNT - 1, is_playing=True)
    assert get_frame_number(client.wait_for_result(film, 1, True).scene.image) == 1


@pytest.mark.parametrize("format_name", ["nv12", "p010le"])
def test_hardware_pixel_format_keeps_samples_and_color_tags(format_name):
    frame = av.VideoFrame.from_ndarray(
        np.random.default_rng(0).integers(16, 235, (48, 32), np.uint8), "yuv420p"
    ).reformat(format=format_name)
    frame.colorspace, frame.color_trc, frame.color_range = 9, 16, 2
    planar_frame = convert_to_planar(frame)
    assert (planar_frame.colorspace, planar_frame.color_trc, planar_frame.color_range) == (9, 16, 2)
    restored_frame = planar_frame.reformat(format=format_name)
    assert planar_frame.format.name.startswith("yuv420p")
    assert np.array_equal(*(get_luma_bytes(each) for each in (frame, restored_frame)))


def get_luma_bytes(frame):
    return np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
