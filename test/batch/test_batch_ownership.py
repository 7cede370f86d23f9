"""On each back end, a study cancels only its own jobs, whatever happens to its disk."""

import shutil

from backend_setup import on
from backends import START, VALUE, WAIT, grid
from cloud_backends import CLOUD
from disks import fill, mounted_small_disk
from ztune_cli import Ztune

ENDLESS = f"{START}{WAIT}\n{VALUE}"


def start_and_kill(backend, *args):
    """Kills ztune so that one more job is left running, and returns that job's name."""
    count = len(backend.starts())
    backend.start("run", "spec.yaml", *args)
    backend.until(lambda: len(backend.starts()) > count)
    backend.kill()
    return backend.starts()[-1]


@on("slurm", "pbs", *CLOUD)
def test_only_the_jobs_of_a_deleted_database_are_named_and_ended(backend):
    backend.write_spec(ENDLESS)
    other = start_and_kill(backend, "--db", "other.db")
    orphan = start_and_kill(backend)
    (backend.ztune.folder / "study.db").unlink()

    backend.write_spec(VALUE)
    errors = backend.run("run", "spec.yaml")
    assert orphan in errors and other not in errors and "--orphans" in errors
    assert orphan in backend.run("stop")
    (backend.ztune.folder / "study.db").unlink()
    assert sorted(backend.queue()) == sorted([other, orphan])
    backend.run("stop", "--orphans", "spec.yaml")
    assert backend.queue() == [other]
    backend.run("stop", "--db", "other.db")


@on("slurm")
def test_slurm_shows_a_job_whose_folder_was_deleted_too(backend):
    backend.write_spec(ENDLESS)
    orphan = start_and_kill(backend)
    (backend.ztune.folder / "study.db").unlink()
    shutil.rmtree(backend.work / ".ztune-jobs")
    assert orphan in backend.run("stop", "--orphans", "spec.yaml")
    assert backend.queue() == []


@on("slurm", "vertex")
def test_a_copied_folder_runs_the_originals_trial_under_another_name(backend, tmp_path):
    backend.write_spec(f"{START}case ${{{{ trial.name }}}} in *-a1) ;; *) {WAIT} ;; esac\n{VALUE}")
    original = start_and_kill(backend)
    copy = Ztune(tmp_path / "copy", backend.ztune.env)
    shutil.copytree(backend.ztune.folder, copy.folder)
    copy.run("stop")
    copy.run("resume")
    assert [run["state"] for run in copy.report()["trials"][0]["runs"]] == ["cancelled", "complete"]
    assert backend.queue() == [original]
    assert backend.managed or backend.starts() == [original]
    backend.release()
    backend.run("resume")
    assert backend.outcomes() == [[500]]


@on("slurm", "pbs", "sagemaker")
def test_stop_on_a_full_disk_cancels_what_runs_and_keeps_what_has_ended(backend, tmp_path):
    backend.write_spec(f"{START}until [ -e go ] || [ -e go$X ]; do sleep 0.1; done\n{VALUE}",
                       **grid(1, 2), retries=0)
    with mounted_small_disk(tmp_path / "disk") as disk:
        database = ["--db", str(disk / "study.db")]

        def runs():
            return [[run["value"] or run["state"] for run in trial["runs"]]
                    for trial in backend.ztune.report(*database)["trials"]]

        backend.start("run", "spec.yaml", "--output", str(disk), *database)
        backend.until(lambda: len(backend.starts()) == 2 and runs() == [["running"]] * 2)
        backend.kill()
        (backend.work / "go1").touch()
        backend.until(lambda: len(backend.queue()) == 1)
        fill(disk)
        assert "Removed" not in backend.run("stop", *database)
        assert backend.queue() == []
        (disk / "ballast").unlink()
        backend.release()
        backend.run("resume", *database)
        assert runs() == [[1], ["cancelled", 2]]
