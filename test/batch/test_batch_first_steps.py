"""Tests the path from a job script to a spec, and from the study back to a script."""

import re
import shutil
import subprocess

import yaml

from backend_setup import on
from backends import START, VALUE, grid
from login_node import HOST
from ztune_cli import ROOT

TRAIN = """import sys
size = sys.argv[sys.argv.index("--batch-size") + 1]
print(f"Elapsed time: {size} seconds")
open("sizes", "a").write(size + " ")
"""
BODY = "/usr/bin/python3 train.py --batch-size 32 --seed 1\n"


@on("slurm", "ssh", "pbs")
def test_init_check_run_and_best_need_no_edit(backend):
    ztune, name = backend.ztune, backend.pick("job.sbatch", "job.pbs")
    (backend.work / "train.py").write_text(TRAIN)
    base = backend.script(BODY, backend.time_limit(600), "-o mine.out")
    ztune.write(name, base)
    ztune.write("old.log", "Elapsed time: 32 seconds\n")
    remote = ["--ssh", HOST] if backend.settings else []
    spec = ztune.write("spec.yaml", ztune.run("init", "--log", "old.log", *remote, name).stdout)
    draft = yaml.safe_load(spec.read_text())
    assert draft["job"][backend.kind].items() >= {"script": name, **backend.settings}.items()
    assert draft["parameters"]["batch_size"]["default"] == 32
    assert "reads 32" in ztune.run("check", "spec.yaml", "--log", "old.log").stdout
    assert (backend.submitted(), backend.folders()) == ([], [])

    backend.run("run", "spec.yaml", "--trials", "3", "--parallel", "3")
    best = str(int(ztune.report()["best"]["value"]))
    tuned = ztune.run("best").stdout
    assert tuned == base.replace("32", best)
    (backend.work / "sizes").unlink()
    subprocess.run([backend.commands.folder / backend.submit_command], input=tuned, text=True,
                   cwd=backend.work, check=True)
    backend.until(lambda: backend.queue() == [])
    assert (backend.work / "sizes").read_text().split() == [best]


@on("slurm", "ssh")
def test_check_shows_the_patch_and_asks_sbatch(backend):
    backend.write_spec(backend.job(VALUE, "--cpus-per-task=3"))
    shown = backend.ztune.run("check", "spec.yaml").stdout
    assert re.search(r"^ *\+.*X\W+500", shown, re.M) and "using 3 processors" in shown
    backend.write_spec(backend.job(VALUE, "-p gone"))
    assert "invalid partition" in backend.ztune.run("check", "spec.yaml", expect=2).stderr
    assert (backend.submitted(), backend.folders()) == ([], [])


@on("slurm", "pbs")
def test_best_fills_in_directives_and_exports_below_them(backend):
    directive = backend.pick("--cpus-per-task=", "-l select=1:ncpus=")
    backend.study(backend.job(VALUE, directive + "${{ x }}", backend.time_limit(600)), **grid(3, 2))
    lines = backend.ztune.run("best").stdout.replace("'", "").splitlines()
    assert lines[:3] == backend.script("", directive + "2",
                                       backend.time_limit(600)).splitlines()[:3]
    assert 3 <= lines.index("export X=2") < lines.index(VALUE.strip())
    assert not any(".ztune-jobs" in line for line in lines)


@on("slurm", "ssh", "pbs")
def test_stop_empties_the_queue_of_a_study_that_is_waiting(backend):
    backend.set_busy(True)
    backend.write_spec(START + VALUE, **grid(1, 2, 3))
    backend.start()
    backend.until(lambda: len(backend.queue()) == 3)
    backend.ztune.run("stop")
    backend.finish(expect=143)
    assert backend.outcomes() == [["cancelled"]] * 3
    backend.assert_clean(ran=[])
    backend.set_busy(False)
    backend.run("resume")
    assert backend.outcomes() == [["cancelled", x] for x in (1, 2, 3)]


@on("slurm", "pbs")
def test_the_example_runs(backend):
    shutil.copytree(ROOT / "examples", backend.work / "examples")
    backend.run("run", f"examples/{backend.kind}/spec.yaml", "--trials", "4")
    report = backend.ztune.report()
    assert [trial["state"] for trial in report["trials"]] == ["complete"] * 4
    assert report["baseline"]["number"] == 0 and backend.queue() == []
