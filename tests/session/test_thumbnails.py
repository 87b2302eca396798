import queue
import threading
from contextlib import closing

from errant_gui import open_film
from errant_gui.media.reader import FilmReader
from errant_gui.project.film import Film
from errant_gui.session.thumbnails import ThumbnailCache


def test_requests_in_one_gop_are_decoded_in_frame_order(film_path, monkeypatch):
    with open_film(film_path) as reader:
        film = Film(0, film_path, reader.index)
    assert film.index.find_key_frame(6) == 0
    frames = queue.SimpleQueue()
    is_queued = threading.Event()
    monkeypatch.setattr(FilmReader, "read_thumbnail", lambda _, frame, *__: frames.put(frame))
    with closing(ThumbnailCache(lambda _: None)) as cache:
        cache._executor.submit(is_queued.wait)
        cache.get_thumbnail(film, range(1, 2))
        cache.discard_requests()
        for frame in (4, 2, 6):
            cache.get_thumbnail(film, range(frame, frame + 1))
        is_queued.set()
        assert [frames.get(timeout=60) for _ in range(3)] == [2, 4, 6]
