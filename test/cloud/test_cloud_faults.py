"""Injects errors and delays that users report from the real services."""

import fake_azureml
import fake_sagemaker
from backend_setup import on
from backends import VALUE, grid
from cloud_backends import BASE, CLOUD
from fake_cloud_jobs import FakeRun

ENDLESS = FakeRun(["value: 1"], 1e9)


@on("sagemaker")
def test_a_built_in_algorithm_is_cloned_without_its_metrics(backend):
    request, create = backend.request(VALUE), backend.cloud._create
    request["AlgorithmSpecification"]["MetricDefinitions"] = [{"Name": "a", "Regex": "(.*)"}]
    backend.base(request)
    refusal = fake_sagemaker.error("ValidationException", "You can't override the metric "
                                   "definitions for Amazon SageMaker algorithms.")
    backend.cloud._create = lambda body: (
        refusal if "MetricDefinitions" in body["AlgorithmSpecification"] else create(body))
    backend.study(backend.settings(name=BASE))
    assert backend.outcomes() == [[500]]


@on("sagemaker")
def test_a_job_whose_tags_show_late_is_still_found(backend):
    tags, asked = backend.cloud._tags, []

    def late(body):
        asked.append(body)
        return tags(body) if len(asked) > 4 else fake_sagemaker.answer({"Tags": []})
    backend.cloud._tags, backend.cloud.lose["create"] = late, 1
    backend.study(VALUE)
    assert backend.outcomes() == [[500]] and backend.cloud.calls["create"] == 1


@on("azureml")
def test_stop_cancels_jobs_although_the_run_history_refuses(backend):
    backend.fleet.script = lambda job, _: ENDLESS
    backend.write_spec("train", **grid(1, 2, 3))
    backend.start()
    backend.until(lambda: [trial["state"] for trial in backend.trials()] == ["running"] * 3
                  if len(backend.fleet.ran) == 3 else False)
    backend.kill()
    backend.fleet.stop(backend.created()[0])
    backend.cloud._details = lambda job: fake_azureml.error(403, "UserError", "a private workspace")
    assert "a private workspace" in backend.run("stop", expect=4)
    assert backend.queue() == []


@on("azureml")
def test_no_job_is_paid_for_whose_log_could_not_be_read(backend):
    backend.base(backend.request(VALUE))
    backend.cloud._blob = lambda *_: fake_azureml.blob_error(403, "AuthorizationFailure")
    backend.write_spec(backend.settings(name=BASE))
    for command in ("check", "run"):
        assert "storage account" in backend.run(command, "spec.yaml", expect=2)
    assert backend.created() == []


@on("vertex")
def test_a_long_log_does_not_keep_a_job_from_being_cancelled(backend):
    backend.cloud.page = 10
    backend.fleet.script = lambda job, _: FakeRun([f"step {i}" for i in range(1000)], 1e9)
    [trial] = backend.study("train", timeout=1, expect=1)
    targets = [one.target for one in backend.cloud.exchanges]
    cancel = next(i for i, target in enumerate(targets) if target.endswith(":cancel"))
    assert "/v2/entries:list" in targets[cancel:] and targets[:cancel].count(
        "/v2/entries:list") < 100
    assert backend.outcomes() == [["timeout"]] and backend.log(trial).count("step") >= 999


@on("azureml")
def test_a_cancel_that_never_works_pauses_the_study(backend):
    backend.fleet.script, stop = lambda job, _: ENDLESS, backend.fleet.stop
    backend.fleet.stop, backend.ztune.env["ZTUNE_CLOCK_SPEED"] = lambda *_: None, "300"
    backend.write_spec("train", timeout=1)
    assert "which was cancelled" in backend.run(expect=4)
    backend.fleet.stop = stop
    backend.run("stop")
    assert backend.queue() == []


@on("vertex")
def test_an_evaluators_lines_are_not_the_chiefs(backend):
    request = backend.request("train")
    pools = request["jobSpec"]["workerPoolSpecs"]
    pools += [{}, {}, pools[0]]
    backend.ztune.write("job.json", request)
    backend.fleet.script = lambda _, machine: FakeRun([f"value: {machine + 1}"], 3 + 10 * machine)
    backend.study(backend.settings(file="job.json"))
    assert backend.outcomes() == [[1]]


@on(*CLOUD)
def test_stop_corrects_a_value_whose_log_has_grown(backend):
    backend.fleet.withheld = b"value: 1"
    backend.fleet.script = lambda job, _: (
        FakeRun(["value: 9", "value: 1"], 5) if job.env["X"] == "1" else FakeRun([], 1e9))
    backend.write_spec("train", **{**grid(1, 2), "parallel": 1})
    backend.start()
    backend.until(lambda: len(backend.fleet.ran) == 2)
    backend.kill()
    # Azure's log can end in the middle of a line, and a value that is cut off fails the trial.
    assert backend.trials()[0]["value"] in ((9, None) if backend.kind == "azureml" else (9,))
    backend.fleet.reveal()
    assert "corrected" in backend.run("stop")
    assert backend.outcomes() == [[1], ["cancelled"]]


@on(*CLOUD)
def test_creates_that_await_their_turn_are_not_sent_after_ctrl_c(backend):
    backend.fleet.script = lambda job, _: ENDLESS
    backend.ztune.env["ZTUNE_CLOCK_SPEED"] = "5"
    backend.write_spec("train", on_interrupt="cancel", **grid(*range(400)))
    process = backend.start()
    backend.until(lambda: len(backend.created()) >= 2)
    process.terminate()
    backend.finish(expect=143)
    assert len(backend.created()) < 400 and backend.queue() == []


@on("azureml")
def test_a_job_that_does_not_respond_is_cancelled_and_run_again(backend):
    def show(job):
        shown = plain(job)
        if job is backend.created()[0] and not job.ended:
            shown["properties"]["status"] = "NotResponding"
        return shown
    plain, backend.cloud.show = backend.cloud.show, show
    backend.fleet.script = lambda job, _: FakeRun(
        ["value: 1"], 1e9 if job is backend.created()[0] else 1)
    backend.ztune.env["ZTUNE_CLOCK_SPEED"] = "300"
    backend.study("train")
    assert backend.outcomes() == [["lost", 1]] and backend.queue() == []


@on(*CLOUD)
def test_an_outage_in_mid_study_costs_nothing(backend):
    backend.start_held(**grid(1, 2))
    backend.cloud.lost_share = 1
    backend.release()
    backend.until(lambda: backend.cloud.lost.total() > 30)
    backend.cloud.lost_share = 0
    backend.finish()
    assert backend.outcomes() == [[1], [2]]
    backend.assert_clean()
