"""Tests the path from a job on the cluster to a spec, and from the study back to a job."""

import json

import pytest
import yaml

from manifests import BASE, job_set, mpi_job, pytorch_job, renamed, suspended_job
from manifests import replicated_job, runtime, tf_job, train_job
from namespace import eventually
from studies import REPORT_BATCH, arguments, log_of, run_study, write_spec
from ztune_cli import Ztune


def finished(namespace, manifest):
    base = namespace.create(manifest)
    namespace.await_condition(base, "Complete" if base["kind"] == "Job" else "Succeeded")
    return base


def test_init_check_run_and_best_need_no_edit(ztune, namespace):
    finished(namespace, pytorch_job(namespace.template(
        REPORT_BATCH, args=["--batch-size", "32", "--seed", "1", "--output-dir", "/shared/out"])))
    ztune.write("spec.yaml", ztune.run("init", BASE).stdout)
    checked = ztune.run("check", "spec.yaml")
    assert f"reads 32 in the log of {BASE}-master-0" in checked.stdout
    assert "dry run" in checked.stdout and "warning" not in checked.stderr
    assert namespace.submitted() == []

    ztune.run("run", "spec.yaml", "--trials", "3", "--parallel", "3")
    best = int(ztune.report()["best"]["value"])
    namespace.kubectl("create", "-f", "-", given=ztune.run("best", "--format", "job").stdout)
    pod = f"{BASE}-tuned-master-0"
    eventually(lambda: any(one["metadata"]["name"] == pod and one["status"]["phase"] == "Succeeded"
                           for one in namespace.items("Pod")))
    assert arguments(namespace.log(pod)) == [
        "train.py", "--batch-size", str(best), "--seed", "1", "--output-dir", "/shared/out"]
    assert namespace.leftovers() == []


def test_the_printed_role_is_enough_and_a_lack_is_named(ztune, namespace, tmp_path):
    namespace.create(suspended_job("Job", namespace.template(f"cat $CONFIG; {REPORT_BATCH}")))
    ztune.write("c.json", '{"batch": ${{ batch }}}')
    spec = write_spec(ztune, patch={"files": {"c": "c.json"}, "env": {"CONFIG": "${{ files.c }}"},
                                    "command": {"set": {"--batch-size": "${{ batch }}"}}})
    output = ztune.run("check", spec).stdout
    role = yaml.safe_load(output[output.index("---\n"):]) | {"metadata": {"name": "least"}}
    namespace.kubectl("apply", "-f", "-", given=json.dumps(role))
    namespace.kubectl("create", "rolebinding", "least", "--role=least", "--user=newcomer")
    config = namespace.config("admin", **{"as": "newcomer"})
    newcomer = Ztune(tmp_path, {"KUBECONFIG": str(ztune.write("config", config))})

    assert "every right" in newcomer.run("check", spec).stdout
    assert "warning" not in newcomer.run("run", spec).stderr
    assert newcomer.report()["best"]["value"] == 32
    kinds = namespace.kubectl("create", "--dry-run=server", "-o", "name", "-f", "-",
                              given=newcomer.run("best").stdout)
    assert kinds.split() == [f"configmap/{BASE}-tuned-files", f"job.batch/{BASE}-tuned"]

    role["rules"][0]["verbs"].remove("delete")
    namespace.kubectl("apply", "-f", "-", given=json.dumps(role))
    eventually(lambda: "may not delete jobs" in newcomer.run("check", spec, expect=None).stderr)
    newcomer.run("check", spec, expect=2)


def test_check_finds_what_the_server_refuses_and_what_trials_share(ztune, namespace):
    namespace.create(suspended_job("Job", namespace.template(
        "", args=["--save", "/shared/model", "--log-dir", "/tmp/own"])))
    errors = ztune.run("check", write_spec(ztune, patch={
        "fields": {"/spec/template/spec/hostnme": "h${{ batch }}"}}), expect=2).stderr
    assert "dry run" in errors and "hostnme" in errors
    assert "changes --save;" in errors
    assert "no pod that has run" in errors and namespace.names("Job") == [BASE]


def test_rescore_finds_the_number_in_another_pods_log(ztune, namespace):
    template = namespace.template(
        'echo "rank=$RANK"; [ "$RANK" = 0 ] || echo "speed=$RANK"; barrier')
    namespace.create(pytorch_job(template, workers=2, suspend=True))
    run_study(ztune, expect=1)
    for regex, value, pod in (("speed={number}", 2, "worker-1"), ("rank={number}", 0, "master-0")):
        ztune.run("rescore", write_spec(ztune, objective={"regex": regex, "direction": "maximize"}))
        trial, = ztune.report()["trials"]
        assert (trial["value"], trial["pod"]) == (value, f"{trial['job']}-{pod}")
        assert f"rank={value}" in log_of(ztune, trial)
        assert len(list(ztune.folder.glob("outputs/study/*"))) == 3
    assert "rank=2" in log_of(ztune, trial, "worker-1")


@pytest.mark.parametrize("kind", ["TFJob", "MPIJob", "JobSet", "TrainJob"])
def test_each_kind_passes_init_and_check(ztune, namespace, kind):
    template = namespace.template("", args=["--batch-size", "32"])
    if kind == "TrainJob":
        namespace.create(runtime(replicated_job("node", renamed(template, "node"), step="trainer")))
    namespace.create({
        "TFJob": tf_job(template, Worker=1), "MPIJob": mpi_job(template, "v2beta1"),
        "JobSet": job_set(replicated_job("main", template)), "TrainJob": train_job()}[kind])
    spec = ztune.write("spec.yaml", ztune.run("init", BASE).stdout)
    assert yaml.safe_load(spec.read_text())["parameters"]["batch_size"]["default"] == 32
    assert f"accepts trial 0's {kind}" in ztune.run("check", spec.name).stdout
