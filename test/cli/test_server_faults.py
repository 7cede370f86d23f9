"""What an API server does wrong is never a trial's result."""

import threading

import pytest

from fake_kubernetes import LOG, FakeKubernetes, Fault
from local_specs import local_spec, refusal, run_study

SPEC = local_spec(
    "", job={"kubernetes": {"name": "base", "kubeconfig": "config"}}, trials=2,
    objective={"regex": "value: {number}", "take": "mean", "direction": "minimize"})


@pytest.fixture
def server(ztune):
    with FakeKubernetes() as fake:
        threading.Thread(target=fake.serve_forever, args=(0.02,)).start()
        ztune.write("config", fake.kubeconfig())
        yield fake
        fake.shutdown()


def assert_undisturbed(ztune, server):
    trials = ztune.report()["trials"]
    assert [trial["value"] for trial in trials] == [2, 2]
    assert [(ztune.folder / trial["log"]).read_bytes() for trial in trials] == [LOG, LOG]
    assert server.created == [trial["job"] for trial in trials]
    assert not server.jobs


@pytest.mark.parametrize("fault", [
    Fault("GET", "/jobs/base", 503),
    Fault("GET", "/pytorchjobs/base", 403),
    Fault("POST", "/jobs", 0),
    Fault("POST", "/jobs", 500, times=2),
    Fault("POST", "/jobs", 403, "exceeded quota: jobs", times=2),
    Fault("GET", "/jobs?", 429, times=2),
    Fault("GET", "/pods?", 0),
    Fault("GET", "/log", 0),
    Fault("GET", "/log", 500),
    Fault("DELETE", "/jobs", 0),
], ids=lambda fault: f"{fault.method} {fault.path} {fault.status}")
def test_a_passing_fault_changes_nothing(ztune, server, fault):
    server.faults.append(fault)
    run_study(ztune, SPEC)
    assert fault.times == 0
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("method, path", [
    ("POST", "/jobs"), ("GET", "/pods?"), ("GET", "/log"), ("DELETE", "/jobs")])
def test_refused_credentials_pause_the_study_and_resume_finishes_it(ztune, server, method, path):
    server.faults.append(Fault(method, path, 401, "Unauthorized"))
    report = run_study(ztune, SPEC, expect=4)
    assert report["state"] == "paused" and "ztune resume --db study.db" in report["stderr"]
    ztune.run("resume")
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("fault", [
    Fault("GET", "/log", 404),
    Fault("GET", "/log", 200, "unable to retrieve container logs for containerd://1f")])
def test_a_log_that_is_gone_is_lost_and_not_a_missing_match(ztune, server, fault):
    server.faults.append(fault)
    trials = run_study(ztune, SPEC)["trials"]
    assert [trial["reason"] for trial in trials] == ["lost", None]
    assert "log lost" in trials[0]["message"] and trials[0]["log"] is None


def test_a_refused_first_job_is_exit_2_and_a_later_one_a_failed_trial(ztune, server):
    server.faults.append(Fault("POST", "/jobs", 422, "replicas: Invalid value"))
    assert "replicas: Invalid value" in refusal(ztune, {**SPEC, "parallel": 2})
    assert not server.created

    server.faults.append(Fault("POST", "/jobs", 422, "replicas: Invalid value", skip=1))
    assert [trial["reason"] for trial in run_study(ztune, SPEC)["trials"]] == [None, "cannot_start"]


def test_a_missing_job_names_the_kinds_that_were_forbidden(ztune, server):
    server.faults += [Fault("GET", "/pytorchjobs/base", 403), Fault("GET", "/jobs/base", 404)]
    assert "forbidden for PyTorchJob" in refusal(ztune, SPEC)


def test_a_study_goes_on_after_its_base_job_is_gone(ztune, server):
    run_study(ztune, {**SPEC, "trials": 1})
    server.faults.append(Fault("GET", "/jobs/base", 404))
    assert "stored copy" in run_study(ztune, SPEC)["stderr"]
    assert_undisturbed(ztune, server)


def test_a_server_that_is_not_there_is_exit_4(ztune):
    with FakeKubernetes() as closed:
        ztune.write("config", closed.kubeconfig())
    ztune.write("spec.yaml", SPEC)
    assert "cannot reach http://127.0.0.1" in ztune.run("run", "spec.yaml", expect=4).stderr
