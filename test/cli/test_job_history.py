"""Tests the requested, queued and used time of jobs, in the report and in SWF output."""

import re

import pytest

from fake_kubernetes import FakeKubernetes
from fake_studies import SPEC
from job_histories import ORIGIN, set_run
from local_specs import local_spec, run_study

HOUR = {"seconds": 3600, "cpus": 4, "memory_kb": 8000, "queue": "long"}


@pytest.fixture
def batch(ztune):
    """Makes a study with the history of a batch queue.

    Trial 1 exceeds its estimated time limit, trial 2 is pruned, trial 3 is rejected, and trial 4 is
    cancelled in the queue.
    """
    run_study(ztune, local_spec("echo value: $X", trials=5, timeout="2h"))
    set_run(ztune, 0, booking=HOUR, submitted=0, started=10, finished=110.5)
    set_run(ztune, 1, attempt=1, booking=HOUR, submitted=300, started=330, finished=529.5)
    set_run(ztune, 1, booking={"seconds": 120, "guessed": True, "cpus": 2, "queue": "short"},
            submitted=120, started=140, finished=260, state="failed", reason="timeout",
            message="it ran for 2 minutes", value=None)
    # The scheduler's clock is behind, so this job seems to start before it was submitted.
    set_run(ztune, 2, booking=HOUR, submitted=200, started=199, finished=259, state="pruned",
            value=None)
    set_run(ztune, 3, booking=HOUR, job_id="", submitted=400, started=None, finished=401,
            state="failed", reason="cannot_start", message="no", value=None)
    set_run(ztune, 4, booking=HOUR, submitted=500, started=None, finished=530, state="cancelled",
            value=None)


def workload(text):
    """Parses an SWF file, and returns the header's key-value pairs and the fields of each job."""
    assert re.fullmatch(r"(; \w+: [ -~]+\n)+((-1|\d+(\.\d+)?)( (-1|\d+(\.\d+)?)){17}\n)*", text)
    jobs = [line.split() for line in text.splitlines() if line[0] != ";"]
    return re.findall(r"^; (\w+): (.*)", text, re.M), [list(map(float, job)) for job in jobs]


def test_the_report_compares_the_time_requested_used_and_queued(ztune, batch):
    report = ztune.report()
    assert report["time"] == {"requested": 10920, "used": 480, "queued": 90}
    assert report["walltime_reruns"] == 1
    assert [run["time_requested"] for run in report["trials"][1]["runs"]] == [120, 3600]
    for form in ("text", "markdown"):
        text = ztune.run("report", "--format", form).stdout
        assert "Jobs ran for 8m00s and were queued for 1m30s." in text
        assert "Of the 3h02m that they requested, they used 8m00s (4.4%)." in text
        assert "1 job hit its estimated time limit and was run again." in text
        assert "trial 1: was rerun because attempt 0 hit its estimated time limit" in text


def test_only_estimated_limits_count_as_reruns_and_only_requested_time_is_compared(ztune, batch):
    set_run(ztune, 1, booking={"seconds": 120})
    set_run(ztune, 0, booking={})
    assert ztune.report()["walltime_reruns"] == 0
    text = ztune.run("report").stdout
    assert "Of the 2h02m that they requested, they used 6m20s (5.2%).\n" in text


def test_a_local_study_has_no_queue_and_no_request(ztune):
    report = run_study(ztune, local_spec("sleep 0.1; echo value: 1", timeout=90))
    assert report["time"]["requested"] is report["trials"][0]["runs"][0]["time_requested"] is None
    assert 0.1 <= report["time"]["used"] < 90
    assert not re.search("queued|requested", report["stdout"])
    [job] = workload(ztune.run("report", "--format", "swf").stdout)[1]
    assert job[3] == pytest.approx(report["time"]["used"], abs=0.001)
    assert job[4:11] == [-1, -1, -1, -1, 90, -1, 1]


def test_a_kubernetes_study_has_a_queue_and_a_workload(ztune):
    with FakeKubernetes().serving() as server:
        ztune.write("config", server.kubeconfig())
        text = run_study(ztune, SPEC)["stdout"]
    assert "were queued for" in text and "requested" not in text
    set_run(ztune, 0, gpus=8, submitted=0, started=1, finished=3)
    set_run(ztune, 1, gpus=4, submitted=1, started=2, finished=4)
    header, jobs = workload(ztune.run("report", "--format", "swf").stdout)
    assert [job[4:9] for job in jobs] == [[8, -1, -1, 8, -1], [4, -1, -1, 4, -1]]
    assert ("MaxProcs", "12") in header and any("GPUs" in text for _, text in header)


def test_the_workload_has_each_accepted_job_in_the_order_of_submission(ztune, batch):
    ztune.run("report", "-o", "jobs.swf")
    header, jobs = workload((ztune.folder / "jobs.swf").read_text())
    assert jobs == [
        [1, 0, 10, 100.5, 4, -1, -1, 4, 3600, 2000, 1, 1, -1, 1, 1, -1, -1, -1],
        [2, 120, 20, 120, 2, -1, -1, 2, 120, -1, 0, 1, -1, 1, 2, -1, -1, -1],
        [3, 200, 0, 60, 4, -1, -1, 4, 3600, 2000, 5, 1, -1, 1, 1, -1, -1, -1],
        [4, 300, 30, 199.5, 4, -1, -1, 4, 3600, 2000, 1, 1, -1, 1, 1, -1, -1, -1],
        [5, 500, -1, -1, -1, -1, -1, 4, 3600, 2000, 5, 1, -1, 1, 1, -1, -1, -1]]
    assert header[0] == ("Version", "2.2")
    assert set(header) >= {
        ("MaxJobs", "5"), ("MaxRecords", "5"), ("MaxProcs", "6"), ("UnixStartTime", str(ORIGIN)),
        ("StartTime", "Mon Jan 05 09:00:00 UTC 2026"), ("EndTime", "Mon Jan 05 09:08:50 UTC 2026"),
        ("MaxQueues", "2"), ("Queue", "1 long"), ("Queue", "2 short")}


def test_a_job_that_still_runs_has_no_run_time_or_status(ztune, batch):
    set_run(ztune, 0, state="running", finished=None, value=None)
    job = workload(ztune.run("report", "--format", "swf").stdout)[1][0]
    assert (job[2], job[3], job[10]) == (10, -1, -1)


def test_special_characters_do_not_break_the_swf_format(ztune):
    run_study(ztune, local_spec("echo value: 1", name="学習"))
    set_run(ztune, 0, node="a\n1 2 3", booking={"queue": "é\r\n4 5\u2028"})
    header, jobs = workload(ztune.run("report", "--format", "swf").stdout)
    assert len(jobs) == 1 and ("Computer", r"a\x0a1 2 3") in header

    set_run(ztune, 0, job_id="")
    header, jobs = workload(ztune.run("report", "--format", "swf").stdout)
    assert jobs == [] and ("MaxJobs", "0") in header
