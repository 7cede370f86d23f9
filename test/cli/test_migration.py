"""A study that was written in database format 4 keeps its meaning."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from ztune_cli import ROOT

GAP = ("part of the log of  is gone for good, as it was rotated while it was not being read, so "
       "readings may be missing")
CUT = "an earlier stop_after cut its job short, so its log holds only a part of a run"


def execute(ztune, sql, *values):
    with closing(sqlite3.connect(ztune.folder / "study.db")) as database, database:
        return database.execute(sql, values).fetchall()


@pytest.fixture
def spec(ztune):
    """Returns the spec of the finished study `pruned`, which has no `confirm` and gains 50%."""
    shutil.copytree(ROOT / "test" / "formats" / "4", ztune.folder, dirs_exist_ok=True)
    [(text,)] = execute(
        ztune, "SELECT text FROM specs JOIN studies ON study = id WHERE name = 'pruned'")
    ztune.write("config.yaml", "loss: ${{ rate }}\n")
    ztune.write("pruned.yaml", text)
    return text


def jobs(report):
    return sum(len(trial["runs"]) for trial in report["trials"])


def test_an_old_study_confirms_nothing_until_its_spec_sets_confirm(ztune, spec):
    for command in (["run", "pruned.yaml"], ["resume"], ["rescore", "pruned.yaml"]):
        ztune.run(*command)
        report = ztune.report()
        assert (jobs(report), report["improvement"], report["confirmation"]) == (3, 0.5, None)
    ztune.write("pruned.yaml", spec + "confirm: auto\n")
    ztune.run("run", "pruned.yaml")
    assert jobs(ztune.report()) > 3


@pytest.mark.parametrize("message, kind, best", [
    (GAP, "log_gap", 0),
    (CUT, "cut_short", 1),
])
def test_caveats_are_recovered_from_old_messages(ztune, spec, message, kind, best):
    execute(ztune, "UPDATE runs SET message = ? WHERE job LIKE 'pruned-%-1'", message)
    report = ztune.report("--study", "pruned")
    assert (report["best"]["number"], report["trials"][1]["message"]) == (1, message)

    ztune.write("pruned.yaml", spec.replace("objective: {", "objective: {take: mean, "))
    ztune.run("rescore", "pruned.yaml")
    report = ztune.report("--study", "pruned")
    assert [caveat["kind"] for caveat in report["trials"][1]["caveats"]] == [kind]
    assert report["best"]["number"] == best


def test_old_logs_are_read_again_only_when_new_trials_are_added(ztune, spec):
    ztune.write("outputs/pruned/trial_0.txt", "loss: 2 ms\n")
    ztune.write("outputs/pruned/trial_1.txt", "loss: 1 s\n")
    ztune.run("run", "pruned.yaml")
    assert [trial["value"] for trial in ztune.report()["trials"]] == [2, 1, None]

    ztune.write("bin/cat", "#!/bin/sh\necho 'loss: 0.0005 s'\n").chmod(0o755)
    ztune.env["PATH"] = f"{ztune.folder / 'bin'}:{ztune.env['PATH']}"
    ztune.run("run", "pruned.yaml", "--trials", "4")
    assert [trial["value"] for trial in ztune.report()["trials"]] == [2, 1000, None, 0.5]
