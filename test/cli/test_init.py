"""Tests `ztune init`. The spec that it prints must run without changes."""

import json
import subprocess
import sys

import pytest

from ztune_cli import BINARY, ROOT

# This program prints its arguments, a few variables, and a loss that depends on --lr.
TRAINER = """\
import argparse, json, os, sys
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01, help="the rate (per step)")
parser.add_argument("-b", "--batch-size", type=int, default=16)
# parser.add_argument("--dropout", type=float, default=0.5)
options, _ = parser.parse_known_args()
print(json.dumps([sys.argv[1:], os.environ.get("OMP_NUM_THREADS"), os.environ.get("HF_TOKEN")]))
print(f"loss: {abs(options.lr - 0.02):.6f}")
"""

ANNOTATION = r"""
variables:
- {name: lr, type: float, range: [0.001, 0.1], log: true, target_env: RATE}
- {name: batch_size, type: int, range: [16, 128], step: 16}
- {name: optimizer, type: categorical, choices: [sgd, adam]}
- {name: upside_down, type: float, range: [3, 1]}
objective: {name: loss, regex: "Final Loss: ([0-9]+\\.?[0-9]*)", direction: minimize, selector: min}
n_trials: 5
wait_resources: true
custom_patches: {spec: {runPolicy: {activeDeadlineSeconds: 600}}}
"""


def job(container, annotations=None, worker=None):
    def replica(main):
        return {"template": {"spec": {"containers": [{"name": "pytorch", "image": "x", **main}]}}}
    return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob",
            "metadata": {"name": "fit", "annotations": annotations or {}},
            "spec": {"pytorchReplicaSpecs": {"Master": replica(container),
                                             "Worker": replica(worker or container)}}}


def test_a_variable_that_kubernetes_puts_into_an_option_is_tuned_once(ztune):
    ztune.write("job.yaml", job({"command": ["python", "train.py", "--lr", "$(LR)"],
                                 "env": [{"name": "LR", "value": "0.01"}]}))
    assert ztune.run("init", "job.yaml").stdout.count("{type: float") == 1


def init_and_run(ztune, *args):
    """Returns the spec, and what the first two trials' programs were given."""
    ztune.write("train.py", TRAINER)
    spec = ztune.run("init", *args).stdout
    ztune.write("spec.yaml", spec)
    assert "warning" not in ztune.run("run", "spec.yaml", "--trials", "2", "--seed", "1").stderr
    trials = ztune.report()["trials"]
    assert [trial["state"] for trial in trials] == ["complete"] * 2
    return spec, [json.loads((ztune.folder / trial["log"]).read_text().splitlines()[0])
                  for trial in trials]


def test_a_command_runs_as_it_was_typed_and_then_with_other_values(ztune):
    ztune.write("old.log", "loss: 0.5\nloss: 0.25\n")
    odd = "a 'b'\n# ${{ c }} $d \x1b[31m"
    spec, given = init_and_run(ztune, "--log", "old.log", "--", "OMP_NUM_THREADS=3", sys.executable,
                               "train.py", "--lr", "0.05", "-b", "8", "--note", odd)
    assert "reads 0.25" in spec and "\x1b" not in spec
    assert given[0][:2] == [["--lr", "0.05", "-b", "8", "--note", odd], "3"]
    assert given[1] != given[0]
    assert ztune.report()["baseline"] == {"number": 0, "value": 0.03,
                                          "params": {"lr": 0.05, "batch_size": 8}}


def test_a_bare_command_gets_the_defaults_that_its_program_declares(ztune):
    spec, given = init_and_run(ztune, "--", f"{sys.executable} train.py")
    assert "source: duration" in spec
    assert given[0][0] == ["--lr", "0.01", "--batch-size", "16"]


def test_with_nothing_to_tune_the_spec_says_so_and_still_runs(ztune):
    ztune.env.pop("OMP_NUM_THREADS", None)
    spec, given = init_and_run(ztune, "--", sys.executable, "-m", "train")
    assert "worth tuning" in spec
    assert given[0][1] is None and given[1][1] is not None


def test_a_shell_script_is_edited_and_each_trial_gets_separate_outputs(ztune):
    ztune.write("jobs/fit.sh", f"""\ufeff#!/usr/bin/env bash
set -eu
cd "$SLURM_SUBMIT_DIR"
test -f "$(dirname "${{BASH_SOURCE[0]}}")/fit.sh"
export OMP_NUM_THREADS=2
SIZE=${{SIZE:-32}}
ARGS=(--batch-size "$SIZE" --epochs 1 --output-dir out)
{sys.executable} -m json.tool --help > /dev/null
{sys.executable} train.py "${{ARGS[@]}}" 2>&1 | cat
""".replace("\n", "\r\n"))
    spec, given = init_and_run(ztune, "jobs/fit.sh")
    assert "a copy of jobs/fit.sh" in spec
    first, second = ztune.report()["trials"]
    assert first["params"] == {"batch_size": 32, "omp_num_threads": 2}
    assert given[1][:2] == [["--batch-size", str(second["params"]["batch_size"]), "--epochs", "1",
                             "--output-dir", "out-ztune-" + second["job"]],
                            str(second["params"]["omp_num_threads"])]


def test_a_credential_reaches_the_job_but_not_the_spec_or_the_database(ztune):
    ztune.env["MY_TOKEN"] = "s3cr3t 'value'"
    spec, given = init_and_run(ztune, "--", "HF_TOKEN=s3cr3t 'value'", sys.executable, "train.py",
                               "--api-key=s3cr3t 'value'")
    assert "s3cr3t" not in spec and "$MY_TOKEN" in spec
    assert given[0][0][0] == "--api-key=s3cr3t 'value'" and given[0][2] == "s3cr3t 'value'"
    assert b"s3cr3t" not in (ztune.folder / "study.db").read_bytes()


def test_paths_fit_the_folder_that_the_spec_is_written_to(ztune):
    ztune.write("train.py", TRAINER)
    with ztune.write("specs/spec.yaml", "").open("w") as spec:
        subprocess.run([BINARY, "init", "--", sys.executable, "train.py"], cwd=ztune.folder,
                       stdout=spec, check=True)
    ztune.run("run", "specs/spec.yaml", "--trials", "1")
    assert ztune.report()["trials"][0]["state"] == "complete"


def test_a_large_log_is_read_completely_from_a_file_or_a_pipe(ztune):
    log = "".join(f"step {n} | {n} samples/s | {'.' * 50}\n" for n in range(100_006))
    ztune.write("big.log", log)
    command = ["--", "python", "x.py", "--bs", "8"]
    spec = ztune.run("init", "--log", "big.log", *command).stdout
    assert "reads 50005, the median of 100001" in spec
    assert spec == subprocess.run([BINARY, "init", "--log", "-", *command], input=log, text=True,
                                  capture_output=True, check=True).stdout


def test_a_manifest_needs_no_cluster(ztune):
    ztune.write("job.yaml", (ROOT / "examples/pytorch/pytorchjob.yaml").read_text())
    ztune.write("job.log", "epoch 9: accuracy 0.9712\nElapsed time: 4.5 seconds\n")
    lines = ztune.run("init", "job.yaml", "--log", "job.log").stdout.splitlines()
    assert {"    file: job.yaml", "    OMP_NUM_THREADS: ${{ omp_num_threads }}",
            "      --learning-rate: ${{ learning_rate }}", "      --batch-size: ${{ batch_size }}",
            r"  regex: '\bElapsed time: {number} seconds\b'  # reads 4.5"} <= set(lines)


def test_credentials_and_settings_that_differ_between_replicas_are_left_out(ztune):
    def container(size):
        return {"command": ["bash", "-c", f"python x.py --bs {size} --workers 2 --token s3cr3t"],
                "env": [{"name": "DB_PASSWORD", "value": "987654"}]}
    ztune.write("job.json", job(container(8), worker=container(16)))
    done = ztune.run("init", "job.json")
    assert "\n  workers: {" in done.stdout and "\n  # bs: {" in done.stdout
    assert not any(secret in done.stdout + done.stderr for secret in ("s3cr3t", "987654"))


def test_zenithtunes_annotation_is_converted(ztune):
    container = {"command": ["sh", "-c", "python x.py --lr ${RATE:-0.01} --opt $OPTIMIZER"],
                 "env": [{"name": "BATCH_SIZE", "value": "32"}]}
    ztune.write("job.json", job(container, {"zenith-tune/optimization-config": ANNOTATION}))
    ztune.write("job.log", "Final Loss: 0.25\nFinal Loss: 0.5\n")
    done = ztune.run("init", "job.json", "--log", "job.log")
    active = [line.split("  # ")[0].strip() for line in done.stdout.splitlines()
              if not line.strip().startswith("#")]
    assert active[active.index("parameters:") + 1:] == [
        "lr: {type: float, low: 0.001, high: 0.1, log: true, default: 0.01}",
        "batch_size: {type: int, low: 16, high: 128, step: 16, default: 32}",
        "optimizer: {type: categorical, choices: [sgd, adam]}",
        "patch:", "fields:", "/spec/runPolicy/activeDeadlineSeconds: 600",
        "env:", "RATE: ${{ lr }}", "BATCH_SIZE: ${{ batch_size }}", "OPTIMIZER: ${{ optimizer }}",
        "objective:", r"regex: 'Final Loss: ([0-9]+\.?[0-9]*)'", "take: min",
        "direction: minimize", "trials: 5"]
    assert "reads 0.25" in done.stdout
    assert "'upside_down'" in done.stderr and "wait_resources" in done.stderr


@pytest.mark.parametrize("args, cause", [
    ([], "init needs exactly one job"),
    (["job", "--", "x"], "init needs exactly one job"),
    (["--", "A=1"], "no program"),
    (["--", "python 'x.py"], "the command: "),
    (["--log", "gone.log", "--", "x"], "gone.log"),
    (["gone.yaml"], "gone.yaml does not exist"),
    (["train.py"], "ztune init -- python3 train.py"),
    (["old.log"], "neither a manifest nor a shell script"),
    (["map.yaml"], "holds no"),
    (["long.sh"], "limit of 120 KiB"),
    (["template.json"], "uses 'rate'"),
])
def test_invalid_input_is_refused_with_its_cause(ztune, args, cause):
    ztune.write("train.py", TRAINER)
    ztune.write("old.log", "loss: 1\n")
    ztune.write("map.yaml", "apiVersion: v1\nkind: ConfigMap\n")
    ztune.write("long.sh", "true\n" * 30_000)
    ztune.write("template.json", job({"args": ["--lr", "${{ rate }}"]}))
    done = ztune.run("init", *args, expect=2)
    assert cause in done.stderr and done.stdout == ""
