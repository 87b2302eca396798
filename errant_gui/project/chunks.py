"""Division of a film into the aligned chunks by which its results are stored."""


def get_covering_chunks(frame_range: range, chunk_size: int, frame_count: int) -> list[range]:
    """Return the chunks that overlap `frame_range`.

    Each chunk starts at a multiple of `chunk_size`. The last is truncated at `frame_count`.
    """
    if not frame_range:
        return []
    starts = range(
        frame_range.start - frame_range.start % chunk_size,
        min(frame_range.stop, frame_count),
        chunk_size,
    )
    return [range(start, min(start + chunk_size, frame_count)) for start in starts]
