"""From a job script to a spec, and from the study back to a script."""

import re
import shutil
import subprocess

import yaml

from login_node import HOST
from opening import on
from sites import START, VALUE, grid
from ztune_cli import ROOT

TRAIN = """import sys
size = sys.argv[sys.argv.index("--batch-size") + 1]
print(f"Elapsed time: {size} seconds")
open("sizes", "a").write(size + " ")
"""
BODY = "/usr/bin/python3 train.py --batch-size 32 --seed 1\n"


@on("slurm", "ssh", "pbs")
def test_init_check_run_and_best_need_no_edit(site):
    ztune, name = site.ztune, site.pick("job.sbatch", "job.pbs")
    (site.work / "train.py").write_text(TRAIN)
    base = site.script(BODY, site.time_limit(600), "-o mine.out")
    ztune.write(name, base)
    ztune.write("old.log", "Elapsed time: 32 seconds\n")
    remote = ["--ssh", HOST] if site.settings else []
    spec = ztune.write("spec.yaml", ztune.run("init", "--log", "old.log", *remote, name).stdout)
    draft = yaml.safe_load(spec.read_text())
    assert draft["job"][site.kind].items() >= {"script": name, **site.settings}.items()
    assert draft["parameters"]["batch_size"]["default"] == 32
    assert "reads 32" in ztune.run("check", "spec.yaml", "--log", "old.log").stdout
    assert (site.submitted(), site.folders()) == ([], [])

    site.run("run", "spec.yaml", "--trials", "3", "--parallel", "3")
    best = str(int(ztune.report()["best"]["value"]))
    tuned = ztune.run("best").stdout
    assert tuned == base.replace("32", best)
    (site.work / "sizes").unlink()
    subprocess.run([site.commands.folder / site.submit_command], input=tuned, text=True,
                   cwd=site.work, check=True)
    site.until(lambda: site.queue() == [])
    assert (site.work / "sizes").read_text().split() == [best]


@on("slurm", "ssh")
def test_check_shows_the_patch_and_asks_sbatch(site):
    site.write_spec(site.job(VALUE, "--cpus-per-task=3"))
    shown = site.ztune.run("check", "spec.yaml").stdout
    assert re.search(r"^ *\+.*X\W+500", shown, re.M) and "using 3 processors" in shown
    site.write_spec(site.job(VALUE, "-p gone"))
    assert "invalid partition" in site.ztune.run("check", "spec.yaml", expect=2).stderr
    assert (site.submitted(), site.folders()) == ([], [])


@on("slurm", "pbs")
def test_best_fills_in_directives_and_exports_below_them(site):
    directive = site.pick("--cpus-per-task=", "-l select=1:ncpus=")
    site.study(site.job(VALUE, directive + "${{ x }}", site.time_limit(600)), **grid(3, 2))
    lines = site.ztune.run("best").stdout.replace("'", "").splitlines()
    assert lines[:3] == site.script("", directive + "2", site.time_limit(600)).splitlines()[:3]
    assert 3 <= lines.index("export X=2") < lines.index(VALUE.strip())
    assert not any(".ztune-jobs" in line for line in lines)


@on("slurm", "ssh", "pbs")
def test_stop_empties_the_queue_of_a_study_that_is_waiting(site):
    site.set_busy(True)
    site.write_spec(START + VALUE, **grid(1, 2, 3))
    site.start()
    site.until(lambda: len(site.queue()) == 3)
    site.ztune.run("stop")
    site.finish(expect=143)
    assert site.outcomes() == [["cancelled"]] * 3
    site.assert_clean(ran=[])
    site.set_busy(False)
    site.run("resume")
    assert site.outcomes() == [["cancelled", x] for x in (1, 2, 3)]


@on("slurm", "pbs")
def test_the_example_runs(site):
    shutil.copytree(ROOT / "examples", site.work / "examples")
    site.run("run", f"examples/{site.kind}/spec.yaml", "--trials", "4")
    report = site.ztune.report()
    assert [trial["state"] for trial in report["trials"]] == ["complete"] * 4
    assert report["baseline"]["number"] == 0 and site.queue() == []
