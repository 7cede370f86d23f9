"""A fault of the API server never becomes the result of a trial."""

import time

import pytest

from fake_kubernetes import CUT_SHORT, HANG, FakeKubernetes, Fault
from fake_studies import SPEC, assert_undisturbed
from gated import kill
from local_specs import refusal, run_study
from ztune_cli import wait_for

# This matches the list and watch requests for the study's jobs, but not the earlier search for
# orphans.
OWN_JOBS = "/jobs?labelSelector=ztune%2Fstudy"


@pytest.fixture
def server(ztune):
    with FakeKubernetes().serving() as fake:
        ztune.write("config", fake.kubeconfig())
        yield fake


@pytest.mark.parametrize("fault", [
    Fault("GET", "/jobs/base", 503),
    Fault("GET", "/pytorchjobs/base", 403),
    Fault("POST", "/jobs", CUT_SHORT),
    Fault("POST", "/jobs", 500, times=2),
    Fault("POST", "/jobs", 403, "exceeded quota: jobs", times=2),
    Fault("POST", "/jobs", 403, "is forbidden: not yet ready to handle request"),
    Fault("POST", "/jobs", 403, "is forbidden: status unknown for quota: gpus"),
    Fault("POST", "/jobs", HANG),
    Fault("POST", "/jobs", 401),
    Fault("POST", "/jobs", 200, "{}"),
    Fault("GET", OWN_JOBS, 429, times=2),
    Fault("GET", OWN_JOBS, 200, "{}"),
    Fault("GET", OWN_JOBS, 200, "<html>Sign in to the Wi-Fi</html>"),
    Fault("GET", "/pods?", 410),
    Fault("GET", "/jobs/s-", 404),
    Fault("DELETE", "/jobs", 200, "{}"),
    Fault("GET", "/pods?", CUT_SHORT),
    Fault("GET", "/log", CUT_SHORT),
    Fault("GET", "/log", 500),
    Fault("DELETE", "/jobs", CUT_SHORT),
], ids=lambda fault: f"{fault.method} {fault.path} {fault.status}")
def test_a_transient_fault_changes_nothing(ztune, server, fault):
    server.faults.append(fault)
    run_study(ztune, SPEC)
    assert fault.times == 0
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("method, path", [
    ("POST", "/jobs"), ("GET", "/pods?"), ("GET", "/log"), ("DELETE", "/jobs")])
def test_refused_credentials_pause_the_study_and_resume_finishes_it(ztune, server, method, path):
    server.faults.append(Fault(method, path, 401, "Unauthorized", times=99))
    report = run_study(ztune, SPEC, expect=4)
    server.faults.clear()
    assert report["state"] == "paused" and "ztune resume --db study.db" in report["stderr"]
    ztune.run("resume")
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("fault", [
    Fault("GET", "/log", 404),
    Fault("GET", "/log", 200, "unable to retrieve container logs for containerd://1f")])
def test_a_log_that_is_gone_is_lost_and_not_a_missing_match(ztune, server, fault):
    server.faults.append(fault)
    trials = run_study(ztune, {**SPEC, "retries": 0})["trials"]
    assert [trial["reason"] for trial in trials] == ["lost", None]
    assert "log lost" in trials[0]["message"] and trials[0]["log"] is None


def test_a_closed_connection_then_410_then_429_only_delay_the_trial(ztune, server):
    server.running = True
    server.faults += [
        Fault("GET", OWN_JOBS, CUT_SHORT, skip=1), Fault("GET", OWN_JOBS, 410, skip=1),
        Fault("GET", OWN_JOBS, 429, skip=1, headers={"Retry-After": "2"},
              then=lambda: setattr(server, "running", False))]
    run_study(ztune, SPEC)
    assert_undisturbed(ztune, server)
    busy = [request.status for request in server.requests].index(429)
    assert server.requests[busy + 1].time - server.requests[busy].time >= 2


def test_lists_are_read_to_their_last_page_and_again_when_a_page_has_expired(ztune, server):
    server.page_size, server.running = 1, True
    expired = Fault("GET", "continue=2", 410, then=lambda: setattr(server, "running", False))
    server.faults.append(expired)
    run_study(ztune, {**SPEC, "trials": 3, "parallel": 3})
    assert expired.times == 0
    assert_undisturbed(ztune, server, 3)


@pytest.mark.parametrize("fault", [
    Fault("POST", "/jobs", 404, "the server could not find the requested resource", skip=1),
    Fault("POST", "/jobs", 403, "namespace default: it is being terminated", skip=1),
    Fault("POST", "/jobs", 302, skip=1),
    Fault("GET", OWN_JOBS, 200, " " * (65 << 20))], ids=lambda fault: str(fault.status))
def test_a_refusal_that_is_not_about_the_job_pauses_and_fails_no_trial(ztune, server, fault):
    server.faults.append(fault)
    assert ("64 MiB" in run_study(ztune, SPEC, expect=4)["stderr"]) == (fault.status == 200)
    ztune.run("resume")
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("fault", [
    Fault("POST", "/jobs", 500), Fault("POST", "/jobs", HANG), Fault("GET", "/log", HANG),
    Fault("GET", "/jobs/s-", 500), Fault("DELETE", "/jobs", HANG),
], ids=["before POST", "after POST", "at the log", "before DELETE", "after DELETE"])
def test_a_kill_at_any_step_leaves_one_job_and_one_value_for_each_trial(ztune, server, fault):
    ztune.write("spec.yaml", SPEC)
    with server.lock:
        process = ztune.start("run", "spec.yaml")
        fault.then = process.kill
        server.faults.append(fault)
    process.communicate()
    assert process.returncode == -9
    ztune.run("resume")
    assert_undisturbed(ztune, server)


def test_a_job_whose_label_was_removed_is_never_deleted(ztune, server):
    server.running = True
    ztune.write("spec.yaml", {**SPEC, "trials": 1})
    with ztune.start("run", "spec.yaml") as process:
        wait_for(lambda: any("/pods?" in request.path for request in server.requests))
        with server.lock:
            server.jobs[server.created[0]]["metadata"]["labels"].clear()
            server.running = False
        assert "left alone" in process.communicate()[1]
    assert list(server.jobs) == server.created[:1]
    assert [run["value"] for run in ztune.report()["trials"][0]["runs"]] == [None, 2]


@pytest.mark.parametrize("status", [403, 500])
@pytest.mark.parametrize("first_has_ended", [False, True])
def test_a_log_that_cannot_be_read_keeps_no_job_running(ztune, server, status, first_has_ended):
    server.running = True
    ztune.write("spec.yaml", {**SPEC, "parallel": 2})
    process = ztune.start("run", "spec.yaml")
    wait_for(lambda: len(server.jobs) == 2)
    kill(process)
    server.ended = server.created[:1] if first_has_ended else []
    server.faults.append(Fault("GET", "/log", status, times=999))
    assert "is incomplete" in ztune.run("stop", expect=4 if first_has_ended else 0).stderr
    assert list(server.jobs) == server.ended


def test_a_job_that_fills_its_own_quota_after_a_late_create_is_found(ztune, server):
    server.faults += [Fault("POST", "/jobs", CUT_SHORT), Fault("GET", "/jobs/s-", 404),
                      Fault("POST", "/jobs", 403, "exceeded quota: jobs", times=99)]
    run_study(ztune, {**SPEC, "trials": 1, "start_timeout": "20s"})
    assert_undisturbed(ztune, server, 1)


def test_start_timeout_ends_a_wait_for_quota_with_the_servers_message(ztune, server):
    server.faults.append(Fault("POST", "/jobs", 403, "exceeded quota: gpus", skip=1, times=99))
    report = run_study(ztune, {**SPEC, "start_timeout": "1s"})
    assert "trial 1 is waiting" in report["stderr"]
    assert report["trials"][1]["reason"] == "cannot_start"
    assert "exceeded quota: gpus" in report["trials"][1]["message"]


def test_an_outage_is_not_counted_as_a_wait_for_quota(ztune, server):
    quota = ("POST", "/jobs", 403, "exceeded quota: gpus")
    server.faults += [Fault(*quota, skip=1),
                      Fault("POST", "/jobs", 503, then=lambda: time.sleep(4)), Fault(*quota)]
    run_study(ztune, {**SPEC, "start_timeout": "3s"})
    assert_undisturbed(ztune, server)


def test_a_refused_first_job_is_exit_2_and_a_later_one_a_failed_trial(ztune, server):
    server.faults.append(Fault("POST", "/jobs", 422, "replicas: Invalid value"))
    assert "replicas: Invalid value" in refusal(ztune, {**SPEC, "parallel": 2})
    assert not server.created

    server.faults.append(Fault("POST", "/jobs", 422, "replicas: Invalid value", skip=1))
    assert [trial["reason"] for trial in run_study(ztune, SPEC)["trials"]] == [None, "cannot_start"]


def test_a_missing_job_names_the_kinds_that_were_forbidden(ztune, server):
    server.faults += [Fault("GET", "/pytorchjobs/base", 403), Fault("GET", "/jobs/base", 404)]
    assert "forbidden for PyTorchJob" in refusal(ztune, SPEC)


def test_a_study_resumes_after_its_base_job_is_deleted(ztune, server):
    run_study(ztune, {**SPEC, "trials": 1})
    server.faults.append(Fault("GET", "/jobs/base", 404))
    assert "stored copy" in run_study(ztune, SPEC)["stderr"]
    assert_undisturbed(ztune, server)


def test_an_unreachable_server_gives_exit_code_4(ztune):
    with FakeKubernetes() as closed:
        ztune.write("config", closed.kubeconfig())
    ztune.write("spec.yaml", SPEC)
    assert "cannot reach http://127.0.0.1" in ztune.run("run", "spec.yaml", expect=4).stderr
