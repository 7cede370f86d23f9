"""The fake PBS has the traps that the other tests count on."""

import json
import subprocess

import pytest

from opening import on
from sites import WAIT


def call(site, command, *words, given=""):
    done = subprocess.run([site.commands.folder / command, *words], input=given, text=True,
                          cwd=site.work, capture_output=True)
    return done.returncode, done.stdout, done.stderr


def submit(site, body, *options):
    code, out, errors = call(site, "qsub", *options, given=site.script(body))
    assert code == 0, errors
    return out.strip()


@on("pbs")
def test_without_history_a_job_is_hidden_from_x_and_vanishes(site):
    job = submit(site, f"echo out; echo err >&2; touch held; {WAIT}", "-j", "oe", "-o", "log")
    site.until((site.work / "held").exists)
    assert call(site, "qstat", "-f", "-x", job) == (
        0, "", "qstat: PBS is not configured to maintain job history\n")
    assert "job_state = R" in call(site, "qstat", "-f", job)[1]
    assert not (site.work / "log").exists()
    site.release()
    site.until(lambda: (site.work / "log").exists() and site.queue() == [])
    assert (site.work / "log").read_text() == "out\nerr\n"
    assert call(site, "qstat", "-f", job) == (153, "", f"qstat: Unknown Job Id {job}\n")


@on("pbs-history")
@pytest.mark.parametrize("old_release, status", [(False, -29), (True, 271)])
def test_with_history_a_job_over_its_walltime_keeps_its_status(site, old_release, status):
    site.pbs.old_release = old_release
    job = submit(site, "sleep 600", "-l", "walltime=1", "-e", "errors")
    site.until(lambda: (site.work / "errors").exists() and site.queue() == [])
    assert call(site, "qstat", "-f", job)[0] == call(site, "qdel", job)[0] == 35
    assert f"Exit_status = {status}\n" in call(site, "qstat", "-fx", job)[1]
    assert "=>> PBS: job killed: walltime" in (site.work / "errors").read_text()


@on("pbs")
def test_long_values_wrap_and_some_numbers_spoil_the_json(site):
    plain, odd = submit(site, "", "-h", "-N", "n" * 100), submit(site, "", "-h", "-v", "RATE=.5")
    text = call(site, "qstat", "-f", plain)[1]
    assert "n" * 100 not in text and "n" * 100 in text.replace("\n\t", "")
    assert plain in json.loads(call(site, "qstat", "-f", "-F", "json", plain)[1])["Jobs"]
    with pytest.raises(ValueError):
        json.loads(call(site, "qstat", "-f", "-F", "json", plain, odd)[1])


@on("pbs")
def test_qsub_refuses_crlf_and_a_scripts_arguments(site):
    assert "script contains cr, lf" in call(site, "qsub", given="true\r\n")[2]
    site.job("true")
    assert call(site, "qsub", "job.sh", "word")[0] == 2 and site.submitted() == []
