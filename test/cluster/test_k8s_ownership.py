"""A study deletes only its own jobs, whatever happens to its disk."""

import shutil
from pathlib import Path

import pytest

from disks import fill, mounted_small_disk
from manifests import BASE, suspended_job
from namespace import Namespace
from studies import REPORT_BATCH, killed_afterwards, write_spec
from ztune_cli import Ztune

# A first attempt waits.
TRAINER = f"case $(hostname) in *-a1-*) ;; *) hold ;; esac; {REPORT_BATCH}"


def trial_jobs(namespace: Namespace) -> list[str]:
    return [name for name in namespace.names("Job") if name != BASE]


def test_a_copy_leaves_a_job_alone_which_is_ended_once_its_database_is_deleted(
        ztune: Ztune, namespace: Namespace, tmp_path_factory: pytest.TempPathFactory) -> None:
    namespace.create(suspended_job("Job", namespace.template(TRAINER)))
    spec = write_spec(ztune)
    with killed_afterwards(ztune, "run", spec):
        namespace.await_holding()
    [original] = trial_jobs(namespace)

    copy = Ztune(tmp_path_factory.mktemp("copy"), ztune.env)
    shutil.copytree(ztune.folder, copy.folder, dirs_exist_ok=True)
    copy.run("stop")
    copy.run("run", spec)
    assert [run["value"] for run in copy.report()["trials"][0]["runs"]] == [None, 32]
    copy.run("stop", "--orphans")
    ztune.run("stop", "--orphans")
    assert trial_jobs(namespace) == [original]

    (ztune.folder / "study.db").unlink()
    with ztune.start("run", spec) as process:
        namespace.await_holding(2)
        assert original in ztune.run("stop").stderr
        assert original in process.communicate()[1]
    assert trial_jobs(namespace) == [original]
    ztune.run("stop", "--orphans")
    assert namespace.leftovers() == []


def test_stop_deletes_the_jobs_on_a_full_disk(
        ztune: Ztune, namespace: Namespace, tmp_path: Path) -> None:
    namespace.create(suspended_job("Job", namespace.template(TRAINER)))
    with mounted_small_disk(tmp_path / "disk") as disk:
        ztune.folder = disk
        with killed_afterwards(ztune, "run", write_spec(ztune, retries=0)):
            namespace.await_holding()
        fill(disk)
        assert "without saving" in ztune.run("stop").stderr
        assert namespace.leftovers() == []
        (disk / "ballast").unlink()
        ztune.run("resume")
        runs = ztune.report()["trials"][0]["runs"]
        assert [run["state"] for run in runs] == ["cancelled", "complete"]
