import pytest

from errant_gui.cli.main import main
from errant_gui.core.errors import ErrantError
from errant_gui.installation.export.job import ProjectionJob
from errant_gui.installation.player import project_hours
from errant_gui.installation.player.alignment_transfer import apply_alignment_file, record_export
from errant_gui.installation.player.config import create_player_config, resolve_venue
from errant_gui.installation.player.site_settings import (
    SiteSettings,
    load_site_settings,
    save_site_settings,
)
from errant_gui.installation.player.supervisor import PlayerSupervisor
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.video_metadata import ProjectionMetadata
from errant_gui.project.project import Project
from tests.installation.venue.corners import move_corner
from tests.support import numbered_video

ALIGNED_VENUE = move_corner(Venue(), 1, 0, 90, 40)


@pytest.fixture
def video_path(tmp_path):
    return numbered_video.write_numbered_video(tmp_path / "show.mp4", ProjectionMetadata())


def test_alignment_of_renamed_video_reaches_project(analyzed_project_directory, video_path):
    record_export(video_path, analyzed_project_directory)
    config = create_player_config([video_path.rename(video_path.with_stem("final"))])
    assert config.save_alignments(ALIGNED_VENUE) == "in the project"
    assert resolve_venue(analyzed_project_directory) == ALIGNED_VENUE


def test_alignment_reaches_export_while_project_is_locked(analyzed_project_directory, video_path):
    record_export(video_path, analyzed_project_directory)
    with Project(analyzed_project_directory) as project:
        create_player_config([video_path]).save_alignments(ALIGNED_VENUE)
        job = ProjectionJob(project.directory, video_path)
        plan = job.create_plan(project, RunningOrder.from_project(project))
    assert plan.venue.alignments == ALIGNED_VENUE.alignments


def test_project_with_another_venue_is_unchanged(analyzed_project_directory, video_path):
    record_export(video_path, analyzed_project_directory)
    with Project(analyzed_project_directory) as project:
        project.set_document(Venue(name="Next gallery"))
    assert create_player_config([video_path]).save_alignments(ALIGNED_VENUE) == "on this computer"
    assert resolve_venue(analyzed_project_directory) == Venue(name="Next gallery")


def test_alignment_file_reaches_project(analyzed_project_directory, video_path, tmp_path):
    create_player_config([video_path]).save_alignments(ALIGNED_VENUE)
    path = tmp_path / "alignment.json"
    with pytest.raises(SystemExit, match="0"):
        main(["alignment", "save", str(video_path), "--out", str(path)])
    with pytest.raises(SystemExit, match="0"):
        main(["alignment", "load", str(analyzed_project_directory), str(path)])
    assert resolve_venue(analyzed_project_directory) == ALIGNED_VENUE
    with pytest.raises(ErrantError, match="number of outputs"):
        apply_alignment_file(Venue().set_output_count(3), path)
    with pytest.raises(ErrantError, match="not an alignment file"):
        apply_alignment_file(Venue(), video_path)


def test_changed_project_hours_are_detected(analyzed_project_directory, video_path, monkeypatch):
    monkeypatch.setattr(project_hours, "_POLL_INTERVAL_SECONDS", 0)
    record_export(video_path, analyzed_project_directory)
    watcher = project_hours.ProjectHoursWatcher(create_player_config([video_path]))
    assert watcher.poll_changed_hours() is None
    with Project(analyzed_project_directory) as project:
        project.set_document(Venue(hours="10-18"))
        assert watcher.poll_changed_hours() == "10-18"
    assert watcher.poll_changed_hours() is None


@pytest.mark.parametrize("site_hours", [None, "9-17"])
def test_project_hours_are_stored_only_for_playing_video(video_path, site_hours):
    save_site_settings(SiteSettings(hours=site_hours))
    supervisor = PlayerSupervisor(create_player_config([video_path]), print, str)
    supervisor._apply_project_hours("10-18")
    assert supervisor._config.venue.hours == "10-18"
    assert load_site_settings().hours == supervisor._config.overridden_site_hours == site_hours
    assert create_player_config([video_path]).venue.hours == "10-18"
    numbered_video.write_numbered_video(video_path, ProjectionMetadata(venue=Venue(hours="12-20")))
    assert create_player_config([video_path]).venue.hours == "12-20"


def test_hours_override_survives_restart_until_site_hours_change(video_path):
    def create_supervisor():
        return PlayerSupervisor(create_player_config([video_path]), print, str)

    save_site_settings(SiteSettings(hours="9-17"))
    create_supervisor().send_venue(Venue(name="Renamed"))
    assert create_supervisor()._config.overridden_site_hours is None
    create_supervisor().send_venue(Venue(hours="10-18"))
    save_site_settings(SiteSettings(hours="9-17", is_locked=True))
    assert create_supervisor()._config.overridden_site_hours == "9-17"
    for site_hours in ("8-16", "9-17"):
        save_site_settings(SiteSettings(hours=site_hours))
        assert create_supervisor()._config.overridden_site_hours is None
