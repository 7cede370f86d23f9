"""On each back end, a study ends its own jobs whatever happens to its disk, and no other's."""

import shutil

from cloud_sites import CLOUD
from disks import fill, mounted_small_disk
from opening import on
from sites import START, VALUE, WAIT, grid
from ztune_cli import Ztune

ENDLESS = f"{START}{WAIT}\n{VALUE}"


def start_and_kill(site, *args):
    """Leaves one more job running, and returns its name."""
    count = len(site.starts())
    site.start("run", "spec.yaml", *args)
    site.until(lambda: len(site.starts()) > count)
    site.kill()
    return site.starts()[-1]


@on("slurm", "pbs", *CLOUD)
def test_only_the_jobs_of_a_deleted_database_are_named_and_ended(site):
    site.write_spec(ENDLESS)
    other = start_and_kill(site, "--db", "other.db")
    orphan = start_and_kill(site)
    (site.ztune.folder / "study.db").unlink()

    site.write_spec(VALUE)
    errors = site.run("run", "spec.yaml")
    assert orphan in errors and other not in errors and "--orphans" in errors
    assert orphan in site.run("stop")
    (site.ztune.folder / "study.db").unlink()
    assert sorted(site.queue()) == sorted([other, orphan])
    site.run("stop", "--orphans", "spec.yaml")
    assert site.queue() == [other]
    site.run("stop", "--db", "other.db")


@on("slurm")
def test_slurm_shows_a_job_whose_folder_was_deleted_too(site):
    site.write_spec(ENDLESS)
    orphan = start_and_kill(site)
    (site.ztune.folder / "study.db").unlink()
    shutil.rmtree(site.work / ".ztune-jobs")
    assert orphan in site.run("stop", "--orphans", "spec.yaml")
    assert site.queue() == []


@on("slurm", "vertex")
def test_a_copied_folder_runs_the_originals_trial_under_another_name(site, tmp_path):
    site.write_spec(f"{START}case ${{{{ trial.name }}}} in *-a1) ;; *) {WAIT} ;; esac\n{VALUE}")
    original = start_and_kill(site)
    copy = Ztune(tmp_path / "copy", site.ztune.env)
    shutil.copytree(site.ztune.folder, copy.folder)
    copy.run("stop")
    copy.run("resume")
    assert [run["state"] for run in copy.report()["trials"][0]["runs"]] == ["cancelled", "complete"]
    assert site.queue() == [original]
    assert site.managed or site.starts() == [original]
    site.release()
    site.run("resume")
    assert site.outcomes() == [[500]]


@on("slurm", "pbs", "sagemaker")
def test_stop_on_a_full_disk_cancels_what_runs_and_keeps_what_has_ended(site, tmp_path):
    site.write_spec(f"{START}until [ -e go ] || [ -e go$X ]; do sleep 0.1; done\n{VALUE}",
                    **grid(1, 2), retries=0)
    with mounted_small_disk(tmp_path / "disk") as disk:
        database = ["--db", str(disk / "study.db")]

        def runs():
            return [[run["value"] or run["state"] for run in trial["runs"]]
                    for trial in site.ztune.report(*database)["trials"]]

        site.start("run", "spec.yaml", "--output", str(disk), *database)
        site.until(lambda: len(site.starts()) == 2 and runs() == [["running"]] * 2)
        site.kill()
        (site.work / "go1").touch()
        site.until(lambda: len(site.queue()) == 1)
        fill(disk)
        assert "Removed" not in site.run("stop", *database)
        assert site.queue() == []
        (disk / "ballast").unlink()
        site.release()
        site.run("resume", *database)
        assert runs() == [[1], ["cancelled", 2]]
