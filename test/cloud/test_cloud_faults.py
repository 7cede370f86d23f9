"""Refusals and delays that the services are reported to have, beyond those of the fakes."""

import fake_azureml
import fake_sagemaker
from cloud_sites import BASE, CLOUD
from fake_cloud_jobs import Play
from opening import on
from sites import VALUE, grid

ENDLESS = Play(["value: 1"], 1e9)


@on("sagemaker")
def test_a_built_in_algorithm_is_cloned_without_its_metrics(site):
    request, create = site.request(VALUE), site.cloud._create
    request["AlgorithmSpecification"]["MetricDefinitions"] = [{"Name": "a", "Regex": "(.*)"}]
    site.base(request)
    refusal = fake_sagemaker.error("ValidationException", "You can't override the metric "
                                   "definitions for Amazon SageMaker algorithms.")
    site.cloud._create = lambda body: (
        refusal if "MetricDefinitions" in body["AlgorithmSpecification"] else create(body))
    site.study(site.settings(name=BASE))
    assert site.outcomes() == [[500]]


@on("sagemaker")
def test_a_job_whose_tags_show_late_is_still_found(site):
    tags, asked = site.cloud._tags, []

    def late(body):
        asked.append(body)
        return tags(body) if len(asked) > 4 else fake_sagemaker.answer({"Tags": []})
    site.cloud._tags, site.cloud.lose["create"] = late, 1
    site.study(VALUE)
    assert site.outcomes() == [[500]] and site.cloud.calls["create"] == 1


@on("azureml")
def test_stop_cancels_jobs_although_the_run_history_refuses(site):
    site.fleet.script = lambda job, _: ENDLESS
    site.write_spec("train", **grid(1, 2, 3))
    site.start()
    site.until(lambda: [trial["state"] for trial in site.trials()] == ["running"] * 3
               if len(site.fleet.ran) == 3 else False)
    site.kill()
    site.fleet.stop(site.created()[0])
    site.cloud._details = lambda job: fake_azureml.error(403, "UserError", "a private workspace")
    assert "a private workspace" in site.run("stop", expect=4)
    assert site.queue() == []


@on("azureml")
def test_no_job_is_paid_for_whose_log_could_not_be_read(site):
    site.base(site.request(VALUE))
    site.cloud._blob = lambda *_: fake_azureml.blob_error(403, "AuthorizationFailure")
    site.write_spec(site.settings(name=BASE))
    for command in ("check", "run"):
        assert "storage account" in site.run(command, "spec.yaml", expect=2)
    assert site.created() == []


@on("vertex")
def test_a_long_log_does_not_keep_a_job_from_being_cancelled(site):
    site.cloud.page = 10
    site.fleet.script = lambda job, _: Play([f"step {i}" for i in range(1000)], 1e9)
    [trial] = site.study("train", timeout=1, expect=1)
    targets = [one.target for one in site.cloud.exchanges]
    cancel = next(i for i, target in enumerate(targets) if target.endswith(":cancel"))
    assert "/v2/entries:list" in targets[cancel:] and targets[:cancel].count(
        "/v2/entries:list") < 100
    assert site.outcomes() == [["timeout"]] and site.log(trial).count("step") >= 999


@on("azureml")
def test_a_cancel_that_never_works_pauses_the_study(site):
    site.fleet.script, stop = lambda job, _: ENDLESS, site.fleet.stop
    site.fleet.stop, site.ztune.env["ZTUNE_CLOCK_SPEED"] = lambda *_: None, "300"
    site.write_spec("train", timeout=1)
    assert "which was cancelled" in site.run(expect=4)
    site.fleet.stop = stop
    site.run("stop")
    assert site.queue() == []


@on("vertex")
def test_an_evaluators_lines_are_not_the_chiefs(site):
    request = site.request("train")
    pools = request["jobSpec"]["workerPoolSpecs"]
    pools += [{}, {}, pools[0]]
    site.ztune.write("job.json", request)
    site.fleet.script = lambda _, machine: Play([f"value: {machine + 1}"], 3 + 10 * machine)
    site.study(site.settings(file="job.json"))
    assert site.outcomes() == [[1]]


@on(*CLOUD)
def test_stop_corrects_a_value_whose_log_has_grown(site):
    site.fleet.withheld = b"value: 1"
    site.fleet.script = lambda job, _: (
        Play(["value: 9", "value: 1"], 5) if job.env["X"] == "1" else Play([], 1e9))
    site.write_spec("train", **{**grid(1, 2), "parallel": 1})
    site.start()
    site.until(lambda: len(site.fleet.ran) == 2)
    site.kill()
    # Azure's log can end in the middle of a line, and a value that is cut off fails the trial.
    assert site.trials()[0]["value"] in ((9, None) if site.kind == "azureml" else (9,))
    site.fleet.reveal()
    assert "corrected" in site.run("stop")
    assert site.outcomes() == [[1], ["cancelled"]]


@on(*CLOUD)
def test_creates_that_await_their_turn_are_not_sent_after_ctrl_c(site):
    site.fleet.script = lambda job, _: ENDLESS
    site.ztune.env["ZTUNE_CLOCK_SPEED"] = "5"
    site.write_spec("train", on_interrupt="cancel", **grid(*range(400)))
    process = site.start()
    site.until(lambda: len(site.created()) >= 2)
    process.terminate()
    site.finish(expect=143)
    assert len(site.created()) < 400 and site.queue() == []


@on("azureml")
def test_a_job_that_does_not_respond_is_cancelled_and_run_again(site):
    def show(job):
        shown = plain(job)
        if job is site.created()[0] and not job.ended:
            shown["properties"]["status"] = "NotResponding"
        return shown
    plain, site.cloud.show = site.cloud.show, show
    site.fleet.script = lambda job, _: Play(
        ["value: 1"], 1e9 if job is site.created()[0] else 1)
    site.ztune.env["ZTUNE_CLOCK_SPEED"] = "300"
    site.study("train")
    assert site.outcomes() == [["lost", 1]] and site.queue() == []


@on(*CLOUD)
def test_an_outage_in_mid_study_costs_nothing(site):
    site.start_held(**grid(1, 2))
    site.cloud.lost_share = 1
    site.release()
    site.until(lambda: site.cloud.lost.total() > 30)
    site.cloud.lost_share = 0
    site.finish()
    assert site.outcomes() == [[1], [2]]
    site.assert_clean()
