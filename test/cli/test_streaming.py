"""Tests watches and log streams under faults that cannot be injected into a real cluster."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from fake_kubernetes import CUT_SHORT, HANG, Fault
from fake_studies import SPEC
from gated import kill
from live_kubernetes import LiveKubernetes, stamp
from local_specs import refusal
from ztune_cli import wait_for

# ztune trusts a log stream only if the server answers within seconds.
pytestmark = pytest.mark.realtime

EXPIRED = json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410}}) + "\n"


@pytest.fixture
def server(ztune):
    with LiveKubernetes().serving() as fake:
        ztune.write("config", fake.kubeconfig())
        yield fake


def start(ztune, **keys):
    ztune.write("spec.yaml", {**SPEC, "trials": 1, **keys})
    return ztune.start("run", "spec.yaml")


def await_saved(ztune, text):
    wait_for(lambda: [log for log in ztune.folder.glob("outputs/s/*") if text in log.read_text()])


def await_stored_position(ztune):
    def is_stored():
        with closing(sqlite3.connect(ztune.folder / "study.db", timeout=30)) as database:
            return "cursor" in database.execute("SELECT positions FROM runs").fetchone()[0]
    wait_for(is_stored)


def finish(ztune, server, process):
    """Lets the study finish. Returns the first trial, with its log and ztune's stderr."""
    server.running = False
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0, errors
    assert not server.jobs
    trial = ztune.report()["trials"][0]
    return {**trial, "text": (ztune.folder / trial["log"]).read_text(), "errors": errors}


def test_a_log_is_read_through_a_rotation(ztune, server):
    process = start(ztune)
    server.print("value: 100")
    await_saved(ztune, "100")
    server.rotate()
    server.print("value: 300")
    trial = finish(ztune, server, process)
    assert (trial["value"], trial["message"]) == (200, None)
    assert trial["text"] == "value: 100\nvalue: 300\n"


@pytest.mark.parametrize("fault", [
    Fault("GET", "follow=true", CUT_SHORT, times=2),
    Fault("GET", "follow=true", 500),
    Fault("GET", "follow=true", 200, "failed to create fsnotify watcher: too many open files"),
], ids=lambda fault: str(fault.status))
def test_a_broken_log_stream_gives_no_duplicate_or_partial_line(ztune, server, fault):
    server.faults.append(fault)
    server.print("value: 100", "value: 100", "value: 100")
    process = start(ztune)
    await_saved(ztune, "value: 100\n" * 3)
    server.generation += 1
    server.print("value: 500")
    await_saved(ztune, "500")
    trial = finish(ztune, server, process)
    assert trial["text"] == "value: 100\n" * 3 + "value: 500\n"
    assert (trial["value"], trial["message"], fault.times) == (200, None, 0)


@pytest.mark.parametrize("rotated", [False, True])
def test_a_restart_resumes_from_the_stored_position_or_reports_the_gap(ztune, server, rotated):
    process = start(ztune, retries=0)
    server.print("value: 100")
    await_saved(ztune, "100")
    await_stored_position(ztune)
    kill(process)
    server.print("value: 1100")
    if rotated:
        server.rotate()
    server.print("value: 300")
    trial = finish(ztune, server, ztune.start("resume"))
    assert trial["value"] == (200 if rotated else 500)
    for words in (trial["errors"], trial["message"] or "", ztune.run("report").stdout):
        assert ("gone for good" in words) == rotated


def resume_across_a_gap(ztune, server, **keys):
    """Resumes a job that prints 100, 1100 and 300, and loses 1100. A second job prints 500."""
    process = start(ztune, **keys)
    server.print("value: 100")
    await_saved(ztune, "100")
    await_stored_position(ztune)
    kill(process)
    server.print("value: 1100")
    server.rotate()
    server.print("value: 300")
    process = ztune.start("resume")
    await_saved(ztune, "300")
    server.faults.append(Fault(
        "POST", "/jobs", 500, then=lambda: (server.rotate(), server.print("value: 500"))))
    return finish(ztune, server, process)


def test_a_value_that_a_gap_may_have_changed_is_replaced_by_a_rerun(ztune, server):
    trial = resume_across_a_gap(ztune, server)
    assert [run["value"] for run in trial["runs"]] == [200, 500]
    assert ztune.report()["best"]["value"] == 500


def test_without_a_rerun_a_value_that_a_gap_may_have_changed_never_wins(ztune, server):
    assert resume_across_a_gap(ztune, server, retries=0)["value"] == 200
    assert ztune.report()["best"] is None
    for take, best in (("max", None), ("last", 300), ("first", 100), ("mean", None)):
        ztune.write("spec.yaml", {**SPEC, "objective": {**SPEC["objective"], "take": take}})
        ztune.run("rescore", "spec.yaml")
        assert (ztune.report()["best"] or {}).get("value") == best, take


@pytest.mark.parametrize("take, value", [("last", 300), ("first", 100)])
def test_a_gap_that_cannot_have_changed_the_value_costs_no_job(ztune, server, take, value):
    trial = resume_across_a_gap(ztune, server, objective={**SPEC["objective"], "take": take})
    assert [run["value"] for run in trial["runs"]] == [value]
    assert ztune.report()["best"]["value"] == value


@pytest.mark.parametrize("lost", [False, True])
def test_a_stalled_log_stream_is_trusted_only_across_a_short_pause(ztune, server, lost):
    process = start(ztune, retries=0)
    server.print("x" * 300_000, "warm")
    await_saved(ztune, "warm")
    server.lines.append((stamp(printed := time.time()), "value: 100"))
    await_saved(ztune, "100")
    server.silence += 1
    if lost:
        server.print("value: 1100")
        time.sleep(3)
    server.rotate()
    # The timestamps set the length of the pause, so a slow machine does not lengthen it.
    server.lines.append((stamp(time.time() if lost else printed + 0.5), "value: 300"))
    await_saved(ztune, "300")
    trial = finish(ztune, server, process)
    assert (trial["value"], "gone for good" in trial["errors"]) == (200, lost)


def test_a_last_reading_from_before_a_gap_is_no_result(ztune, server):
    process = start(ztune, objective={"regex": "value: {number}", "direction": "minimize"})
    server.print("value: 100")
    await_saved(ztune, "100")
    await_stored_position(ztune)
    kill(process)
    server.print("value: 1")
    server.rotate()
    server.print("saving")
    process = ztune.start("resume")
    await_saved(ztune, "saving")
    server.faults.append(Fault("POST", "/jobs", 500, then=lambda: server.print("value: 7")))
    trial = finish(ztune, server, process)
    assert [(run["reason"], run["value"]) for run in trial["runs"]] == [("lost", None), (None, 7)]


def test_a_log_that_may_not_be_read_pauses_the_study_while_its_job_runs(ztune, server):
    server.faults.append(Fault("GET", "/log", 403, 'User "u" cannot get pods/log', times=99))
    process = start(ztune)
    assert "cannot get pods/log" in process.communicate(timeout=60)[1]
    assert process.returncode == 4
    ztune.run("stop")
    assert not server.jobs


def test_a_log_whose_start_was_not_read_gets_a_warning(ztune, server):
    server.started -= 60
    server.print("value: 300")
    assert "not read from its start" in finish(ztune, server, start(ztune))["message"]


def test_the_saved_log_of_a_deleted_job_is_kept_and_gives_no_value(ztune, server):
    process = start(ztune)
    server.print("value: 100")
    await_saved(ztune, "100")
    with server.lock:
        server.faults.append(Fault("GET", f"{server.created[0]}-pod/log", 404, times=99))
        server.jobs.clear()
    wait_for(lambda: len(server.created) == 2)
    lost = finish(ztune, server, process)["runs"][0]
    assert (lost["reason"], lost["value"]) == ("lost", None)
    assert (ztune.folder / lost["log"]).read_text() == "value: 100\n"


def test_no_request_is_sent_while_nothing_changes(ztune, server):
    server.print("value: 1")
    process = start(ztune, trials=8, parallel=8)
    wait_for(lambda: len(list(ztune.folder.glob("outputs/s/*"))) == 8)
    asked = len(server.requests)
    time.sleep(3)
    assert server.requests[asked:] == []
    finish(ztune, server, process)


@pytest.mark.parametrize("faults", [
    [Fault("GET", "watch=true", 403, "cannot watch", times=99)],
    [Fault("GET", "watch=true", 500, times=99)],
    [Fault("GET", "watch=true", 200, "<html>\n")],
    [Fault("GET", "watch=true", 200, "", times=2), Fault("GET", "watch=true", 200, EXPIRED),
     Fault("GET", "watch=true", 410),
     Fault("GET", "watch=true", 429, headers={"Retry-After": "1"})],
], ids=["forbidden", "failing", "garbled", "closed, expired, busy"])
def test_a_watch_that_fails_only_delays_the_trial(ztune, server, faults):
    server.faults += faults
    tries = faults[-1].times
    server.print("value: 7")
    process = start(ztune)
    wait_for(lambda: faults[-1].times < tries)
    assert finish(ztune, server, process)["value"] == 7


def test_a_job_whose_end_the_watch_missed_does_not_time_out(ztune, server):
    server.print("value: 7")
    process = start(ztune, timeout="4s")
    await_saved(ztune, "7")
    server.deaf = True
    assert finish(ztune, server, process)["value"] == 7


FILES = {"patch": {"files": {"conf": "conf.json"}, "env": {"CONF": "${{ files.conf }}"}}}


@pytest.mark.parametrize("status", [500, HANG], ids=["before", "after"])
def test_a_kill_at_the_config_map_leaves_one_job_with_its_files(ztune, server, status):
    ztune.write("conf.json", '{"x": ${{ x }}}')
    server.print("value: 7")
    with server.lock:
        process = start(ztune, **FILES)
        server.faults.append(Fault("POST", "/configmaps", status, then=process.kill))
    process.communicate()
    assert finish(ztune, server, ztune.start("resume"))["value"] == 7
    [job], [config_map] = server.created, server.config_maps.values()
    assert config_map["data"] == {"conf.json": '{"x": 500}'}
    assert config_map["metadata"]["ownerReferences"][0]["uid"] == f"uid-{job}"


def test_a_forbidden_config_map_is_reported_and_leaves_no_job(ztune, server):
    ztune.write("conf.json", '{"x": ${{ x }}}')
    server.faults.append(Fault("POST", "/configmaps", 403, 'User "u" cannot create configmaps'))
    assert "the ConfigMap for patch.files" in refusal(ztune, {**SPEC, **FILES})
    assert server.created and not server.jobs
