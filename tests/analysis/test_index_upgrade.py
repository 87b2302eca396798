"""The upgrade of a released film's index, and its reversal."""

import shutil
from fractions import Fraction

import pytest

from errant_gui.analysis.film_import import complete_index
from errant_gui.analysis.index_upgrade import create_switched_indexes
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.media.indexer import build_index
from errant_gui.project.project import Project
from tests.media.report_inputs import container

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command")


@pytest.mark.parametrize(
    ("write_film", "attribute", "expected"),
    [
        (container.write_stereo_side_by_side, "size", (320, 240)),
        (container.write_dpx_frame_rate, "rate", Fraction(18)),
        (container.write_dv_avi_timecode, "start_timecode", "00:12:59;28"),
    ],
)
def test_upgrade_reads_all_labels_and_can_be_reverted(tmp_path, write_film, attribute, expected):
    path = write_film(tmp_path)
    released_index = build_index(path, DecodeOverrides(**DecodeOverrides.get_released_values()))
    with Project(tmp_path.with_name(f"{tmp_path.name}-project"), create=True) as project:
        project.add_film(path, released_index)
        upgraded_index = complete_index(path, create_switched_indexes(project, True)[1])
        project.set_index(1, upgraded_index)
        reverted_index = complete_index(path, create_switched_indexes(project, False)[1])
    assert getattr(upgraded_index, attribute) == expected != getattr(released_index, attribute)
    assert getattr(reverted_index, attribute) == getattr(released_index, attribute)
    assert reverted_index.key == released_index.key
