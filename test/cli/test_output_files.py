"""`-o` overwrites nothing that a study needs."""

import os
import shutil

import pytest

from local_specs import local_spec, run_study
from ztune_cli import Ztune

NEEDED = {"spec.yaml": "the spec", "conf/a.json": "a template", "train.sh": "a script",
          "score.sh": "a file of a hook", "study.db": "the database",
          "outputs/s/trial_0.txt": "a log", "other.yaml": "the spec of the study other",
          "outputs/other/trial_0.txt": "a log of the study other"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    ztune = Ztune(tmp_path_factory.mktemp("study"))
    ztune.write("other.yaml", local_spec("echo value: $X", name="other"))
    ztune.run("run", "other.yaml")
    ztune.write("conf/a.json", '{"x": ${{ x }}}')
    ztune.write("train.sh", "cat $1")
    ztune.write("score.sh", "echo 1")
    run_study(ztune, local_spec(
        "sh train.sh ${{ files.a }}", patch={"files": {"a": "conf/a.json"}},
        objective={"exec": ["sh", "score.sh"], "direction": "minimize"}))
    return ztune


def refusal(ztune, command, target):
    path = ztune.folder / target
    before = path.read_bytes() if path.exists() else None
    errors = ztune.run(command, "-o", target, expect=2).stderr
    assert (path.read_bytes() if path.exists() else None) == before
    return errors


def test_the_logs_of_another_database_are_refused(study):
    study.run("run", "other.yaml", "--db", "second.db")
    assert "a log of another study" in refusal(study, "report", "outputs/other-2/trial_0.txt")
    assert "which study" in refusal(study, "report", "outputs/.s.owner")


def test_the_files_of_every_study_are_refused_by_any_name(study):
    for number, (name, role) in enumerate(NEEDED.items()):
        os.symlink(name, study.folder / f"soft{number}")
        os.link(study.folder / name, study.folder / f"hard{number}")
        for command, target in (("best", name), ("report", f"soft{number}"),
                                ("best", f"hard{number}")):
            assert f"would overwrite {role}" in refusal(study, command, target)


def test_files_that_a_study_will_make_are_refused(study):
    os.symlink("outputs/s", study.folder / "logs")
    os.symlink("logs/trial_9.txt", study.folder / "dangling")
    assert "a log" in refusal(study, "report", "dangling")
    assert "a file of the database" in refusal(study, "report", "conf/../study.db-journal")


def test_the_files_of_a_copied_study_are_protected_too(study, ztune):
    shutil.copytree(study.folder, ztune.folder, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("dangling"))
    for name in NEEDED:
        assert "would overwrite" in refusal(ztune, "report", name)
    shutil.copy(ztune.folder / "spec.yaml", ztune.folder / "renamed.yaml")
    assert "a spec" in refusal(ztune, "best", "renamed.yaml")


def test_other_files_are_written_and_written_again(study):
    for command, target in (("report", "outputs/s/report.json"), ("best", "best.yaml")) * 2:
        study.run(command, "-o", target)
        form = "json" if command == "report" else "job"
        assert (study.folder / target).read_text() == study.run(command, "--format", form).stdout
    assert "Best: 1" in study.run("report", "-o", "/dev/stdout").stdout
