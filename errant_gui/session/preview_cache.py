"""Byte-bounded cache of previews: the approximate frames shown while the playhead moves."""

import threading
from dataclasses import dataclass
from typing import cast

import numpy as np
from cachetools import LRUCache
lazy import cv2

from errant_gui.core.types import ImageArray, Size
from errant_gui.media.index import FilmIndex
lazy from errant_gui.media.frame_converter import resize_approximately

MAX_IMAGE_BYTES = 56 << 20
MAX_PROXY_BYTES = 96 << 20
_MAX_PROXY_SIDE = 1024
_JPEG_QUALITY = 90


@dataclass(frozen=True, slots=True)
class _Proxy:
    jpeg_data: bytes
    width: int


def _compute_proxy_size(size: Size) -> Size:
    while max(size) > _MAX_PROXY_SIDE:
        size = max(size[0] // 2, 1), max(size[1] // 2, 1)
    return size


class PreviewCache:
    """Keeps the most recent previews uncompressed, and many more as JPEG proxies. Thread-safe.

    Entries are keyed by `FilmIndex.key`, which a decode override or another transfer changes.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._images: LRUCache[tuple[str, int], ImageArray] = LRUCache(
            MAX_IMAGE_BYTES, lambda image: image.nbytes
        )
        self._proxies: LRUCache[tuple[str, int], _Proxy] = LRUCache(
            MAX_PROXY_BYTES, lambda proxy: len(proxy.jpeg_data)
        )

    def store_preview(self, index: FilmIndex, frame: int, image: ImageArray) -> int:
        """Store `image`, and return the size of its proxy in bytes."""
        proxy_image = resize_approximately(image, _compute_proxy_size(image.shape[1::-1]))
        bgr_image = cv2.cvtColor(proxy_image, cv2.COLOR_RGB2BGR)
        options = cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY
        jpeg_data = cv2.imencode(".jpg", bgr_image, options)[1].tobytes()
        with self._lock:
            self._images[index.key, frame] = image
            self._proxies[index.key, frame] = _Proxy(jpeg_data, proxy_image.shape[1])
        return len(jpeg_data)

    def has_preview(self, index: FilmIndex, frame: int) -> bool:
        with self._lock:
            return (index.key, frame) in self._proxies

    def has_proxy(self, index: FilmIndex, frame: int, size: Size) -> bool:
        """Return whether the proxy of `frame` is as large as that of a preview of `size`."""
        with self._lock:
            proxy = self._proxies.get((index.key, frame))
        return proxy is not None and proxy.width >= _compute_proxy_size(size)[0]

    def has_sharp_preview(self, index: FilmIndex, frame: int, size: Size) -> bool:
        """Return whether `frame` can be shown at `size` without enlarging compression artifacts."""
        with self._lock:
            image = self._images.get((index.key, frame))
            proxy = self._proxies.get((index.key, frame))
        # The canvas may enlarge an image that has the film's full size.
        return proxy is not None and (
            (image is not None and image.shape[1] >= size[0])
            or (proxy.width >= size[0] and size != index.size)
        )

    def get_preview(self, index: FilmIndex, frame: int, size: Size) -> ImageArray | None:
        """Return the preview of `frame`, resized to `size`, or None."""
        with self._lock:
            image = self._images.get((index.key, frame))
            proxy = self._proxies.get((index.key, frame))
        if image is None and proxy:
            jpeg_array = np.frombuffer(proxy.jpeg_data, np.uint8)
            image = cast(ImageArray, cv2.imdecode(jpeg_array, cv2.IMREAD_COLOR_RGB))
        return None if image is None else resize_approximately(image, size)

    def clear(self, keeps_proxies: bool = False) -> None:
        with self._lock:
            self._images.clear()
            if not keeps_proxies:
                self._proxies.clear()
