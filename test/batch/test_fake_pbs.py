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
        0, "", f"qstat: PBS is not configured to maintain job history {job}\n")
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


@on("pbs")
def test_refusals_have_the_words_and_exit_codes_of_openpbs(site):
    def refusal(*options):
        code, _, errors = call(site, "qsub", *options, given="true\n")
        return code, errors.strip().removeprefix("qsub: ")
    queue = site.pbs.queues["workq"]
    assert refusal("-l", "nosuch=1") == (187, "Unknown resource Resource_List.nosuch")
    queue.shortest, queue.max_queued_cpus = 60, 1
    assert refusal("-l", "walltime=1") == (188, "Job violates queue and/or server resource limits")
    assert refusal("-l", "select=1:ncpus=2") == (
        39, "would exceed per-user limit on resource ncpus in queue workq")
    queue.max_queued = 0
    assert refusal()[1] == "would exceed queue generic's per-user limit"
    queue.enabled = False
    assert refusal() == (173, "Queue is not enabled")
    site.pbs.down = True
    for command, code in [("qstat", 255), ("qsub", 162), ("qselect", 162)]:
        assert call(site, command) == (
            code, "",
            f"Connection refused\n{command}: cannot connect to server pbs01 (errno=15010)\n")
    assert call(site, "qdel", "700") == (
        162, "", "Connection refused\nCouldn't connect to cluster: pbs01\n")


@on("pbs")
def test_a_deleted_job_is_listed_as_running_for_a_while(site):
    site.pbs.delete_delay = 600
    job = submit(site, f"touch held; {WAIT}")
    site.until((site.work / "held").exists)
    assert call(site, "qdel", job)[0] == 0
    text = call(site, "qstat", "-f", job)[1].replace("\n\t", "")
    assert "job_state = R" in text and " and terminated by " in text
