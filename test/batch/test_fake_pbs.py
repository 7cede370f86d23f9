"""The fake PBS reproduces the quirks of OpenPBS that the other tests rely on."""

import json
import subprocess

import pytest

from backend_setup import on
from backends import WAIT


def call(backend, command, *words, given=""):
    done = subprocess.run([backend.commands.folder / command, *words], input=given, text=True,
                          cwd=backend.work, capture_output=True)
    return done.returncode, done.stdout, done.stderr


def submit(backend, body, *options):
    code, out, errors = call(backend, "qsub", *options, given=backend.script(body))
    assert code == 0, errors
    return out.strip()


@on("pbs")
def test_without_history_a_job_is_hidden_from_x_and_vanishes(backend):
    job = submit(backend, f"echo out; echo err >&2; touch held; {WAIT}", "-j", "oe", "-o", "log")
    backend.until((backend.work / "held").exists)
    assert call(backend, "qstat", "-f", "-x", job) == (
        0, "", f"qstat: PBS is not configured to maintain job history {job}\n")
    assert "job_state = R" in call(backend, "qstat", "-f", job)[1]
    assert not (backend.work / "log").exists()
    backend.release()
    backend.until(lambda: (backend.work / "log").exists() and backend.queue() == [])
    assert (backend.work / "log").read_text() == "out\nerr\n"
    assert call(backend, "qstat", "-f", job) == (153, "", f"qstat: Unknown Job Id {job}\n")


@on("pbs-history")
@pytest.mark.parametrize("old_release, status", [(False, -29), (True, 271)])
def test_with_history_a_job_over_its_walltime_keeps_its_status(backend, old_release, status):
    backend.pbs.old_release = old_release
    job = submit(backend, "sleep 600", "-l", "walltime=1", "-e", "errors")
    backend.until(lambda: (backend.work / "errors").exists() and backend.queue() == [])
    assert call(backend, "qstat", "-f", job)[0] == call(backend, "qdel", job)[0] == 35
    assert f"Exit_status = {status}\n" in call(backend, "qstat", "-fx", job)[1]
    assert "=>> PBS: job killed: walltime" in (backend.work / "errors").read_text()


@on("pbs")
def test_long_values_wrap_and_some_numbers_spoil_the_json(backend):
    plain, odd = submit(backend, "", "-h", "-N", "n" * 100), submit(backend, "", "-h", "-v",
                                                                    "RATE=.5")
    text = call(backend, "qstat", "-f", plain)[1]
    assert "n" * 100 not in text and "n" * 100 in text.replace("\n\t", "")
    assert plain in json.loads(call(backend, "qstat", "-f", "-F", "json", plain)[1])["Jobs"]
    with pytest.raises(ValueError):
        json.loads(call(backend, "qstat", "-f", "-F", "json", plain, odd)[1])


@on("pbs")
def test_qsub_refuses_crlf_and_a_scripts_arguments(backend):
    assert "script contains cr, lf" in call(backend, "qsub", given="true\r\n")[2]
    backend.job("true")
    assert call(backend, "qsub", "job.sh", "word")[0] == 2 and backend.submitted() == []


@on("pbs")
def test_refusals_have_the_words_and_exit_codes_of_openpbs(backend):
    def refusal(*options):
        code, _, errors = call(backend, "qsub", *options, given="true\n")
        return code, errors.strip().removeprefix("qsub: ")
    queue = backend.pbs.queues["workq"]
    assert refusal("-l", "nosuch=1") == (187, "Unknown resource Resource_List.nosuch")
    queue.shortest, queue.max_queued_cpus = 60, 1
    assert refusal("-l", "walltime=1") == (188, "Job violates queue and/or server resource limits")
    assert refusal("-l", "select=1:ncpus=2") == (
        39, "would exceed per-user limit on resource ncpus in queue workq")
    queue.max_queued = 0
    assert refusal()[1] == "would exceed queue generic's per-user limit"
    queue.enabled = False
    assert refusal() == (173, "Queue is not enabled")
    backend.pbs.down = True
    for command, code in [("qstat", 255), ("qsub", 162), ("qselect", 162)]:
        assert call(backend, command) == (
            code, "",
            f"Connection refused\n{command}: cannot connect to server pbs01 (errno=15010)\n")
    assert call(backend, "qdel", "700") == (
        162, "", "Connection refused\nCouldn't connect to cluster: pbs01\n")


@on("pbs")
def test_a_deleted_job_is_listed_as_running_for_a_while(backend):
    backend.pbs.delete_delay = 600
    job = submit(backend, f"touch held; {WAIT}")
    backend.until((backend.work / "held").exists)
    assert call(backend, "qdel", job)[0] == 0
    text = call(backend, "qstat", "-f", job)[1].replace("\n\t", "")
    assert "job_state = R" in text and " and terminated by " in text
