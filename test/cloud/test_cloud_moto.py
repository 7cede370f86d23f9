"""ztune reads complete SageMaker logs from moto, a third-party emulator."""

import json
from dataclasses import replace

import pytest

import contract
import moto_logs
import signature
from contract_samples import TRAINING_JOB
from local_specs import local_spec, run_study
from ztune_cli import Ztune

GRACE, SPEED = 30, 5
LATEST = 60  # seconds, so that lines arrive just after the reader has reached the end


@pytest.fixture
def moto(tmp_path):
    with moto_logs.running(tmp_path) as one:
        yield one


@pytest.fixture
def study(moto, tmp_path):
    """Runs two trials, and checks that each has the value x and the log `expected(x)`."""
    ztune = Ztune(tmp_path / "study")
    ztune.env = {name: value for name, value in ztune.env.items() if not name.startswith("AWS_")}
    ztune.env.update(moto_logs.ENV, HOME=str(tmp_path), ZTUNE_CLOCK_SPEED=str(SPEED))

    def run(expected, hosts=1, **keys):
        ztune.write("base.json", {**TRAINING_JOB, "ResourceConfig": {
            **TRAINING_JOB["ResourceConfig"], "InstanceCount": hosts}})
        job = {"file": "base.json", "region": moto_logs.REGION, "endpoint": moto.url,
               "grace": f"{GRACE}s", **keys}
        spec = local_spec("", job={"sagemaker": job}, trials=2, parallel=2)
        trials = run_study(ztune, spec)["trials"]
        assert len(trials) == len(asked(moto, "CreateTrainingJob")) == 2
        for trial in trials:
            x = trial["params"]["x"]
            assert trial["value"] == x
            saved = (ztune.folder / trial["log"]).read_bytes()
            assert saved.split(b"\n") == "\n".join([*expected(x), ""]).encode().split(b"\n")
        assert signature.faults(moto.exchanges, {moto_logs.KEY: moto_logs.SECRET}) == []
        # moto writes "nextToken": null, which the contract does not allow.
        assert contract.faults("sagemaker", [
            replace(one, reply=one.reply.replace(b', "nextToken": null', b""))
            for one in moto.exchanges]) == []

    return run


def asked(moto, operation):
    return [one for one in moto.exchanges if one.headers["x-amz-target"].endswith(operation)]


def stream(job, host=1):
    return f"{job}/algo-{host}-1772366400"


def short(x):
    return ['résumé "✓" \\ \t', "two\nlines", " 10%\r100%", f"value: {x}"]


def test_a_log_of_several_pages(moto, study):
    def log(x):
        return ["value: 0", *(f"step {i} of {x}" for i in range(21000)), f"value: {x}"]

    moto.on_create = lambda job, env: moto.write(stream(job), log(env["X"]))
    study(log)
    assert max(len(json.loads(one.reply)["events"]) for one in asked(moto, "LogEvents")) == 10000


def test_a_job_whose_name_only_begins_alike_is_not_read(moto, study):
    def write(job, env):
        moto.write(stream(f"{job}-0"), ["value: 0"])
        moto.write(stream(f"{job}0"), ["value: 0"])
        moto.write_late(stream(job), short(env["X"]), 1)

    moto.on_create = write
    study(short)
    assert not any(b"value: 0" in one.reply for one in moto.exchanges)


def test_no_log_group_at_first(moto, study):
    moto.on_create = lambda job, env: moto.write_late(stream(job), short(env["X"]), LATEST)
    study(short)
    assert any(b"log group does not exist" in one.reply for one in moto.exchanges)


def test_events_that_arrive_after_the_job_ended(moto, study):
    def write(job, env):
        moto.write(stream(job), ["value: 0"])
        moto.write_late(stream(job), short(env["X"]), LATEST)

    moto.on_create = write
    study(lambda x: ["value: 0", *short(x)])
    assert moto.overtaken


@pytest.mark.parametrize("logs, read", [("first", 1), ("last", 2)])
def test_of_two_hosts_one_is_read(moto, study, logs, read):
    def write(job, env):
        for host in (2, 1):
            moto.write(stream(job, host), [f"host {host}", *short(env["X"] if host == read else 0)])

    moto.on_create = write
    study(lambda x: [f"host {read}", *short(x)], hosts=2, logs=logs)
