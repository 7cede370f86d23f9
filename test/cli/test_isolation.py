"""Runs touch neither the base job's outputs nor each other's."""

import sys

from checkpoints import RESUMING, assert_each_started_fresh, content, production, runs_of
from local_specs import local_spec, refusal, run_study

TRAIN = """\
import argparse, os
parser = argparse.ArgumentParser()
parser.add_argument("--load")
parser.add_argument("--save", default="ckpt")
parser.add_argument("--push_to_hub", action="store_true")
given = parser.parse_args()
start = open(given.load + "/model").read() if given.load else ""
open(given.save + "/model", "a").write(start + "run\\n")
print("pushed:", given.push_to_hub, "tracker:", os.environ.get("WANDB_RUN_ID"))
"""
EVALUATE = 'echo "value: $(wc -l < ckpt/model)"'


def test_every_run_has_its_own_folder_and_best_keeps_the_original_path(ztune):
    before = production(ztune.folder / "ckpt")
    command = f'{RESUMING}; export OUTPUT_DIR=ckpt; fit "$OUTPUT_DIR"'
    report = run_study(ztune, local_spec(command, trials=3, parallel=2, confirm=1))
    assert content(ztune.folder / "ckpt") == before
    assert_each_started_fresh(report["trials"], ztune.folder)
    assert any(run["repeat"] for run in runs_of(report["trials"]))
    assert "OUTPUT_DIR=ckpt;" in ztune.run("best", "--format", "command").stdout
    checked = ztune.run("check", "spec.yaml").stdout
    assert "OUTPUT_DIR is ckpt-ztune-s-" in checked and "in place of ckpt" in checked


def test_shared_keeps_the_original_paths(ztune):
    production(ztune.folder / "ckpt")
    command = f'{RESUMING}; export OUTPUT_DIR=ckpt; fit "$OUTPUT_DIR"'
    for value, shared in enumerate([["OUTPUT_DIR"], "all"], 4):
        [trial] = run_study(ztune, local_spec(command, name=f"s{value}", shared=shared))["trials"]
        assert (trial["value"], trial["outputs"]) == (value, [])
    assert "write 'all'" in refusal(ztune.__class__(ztune.folder / "new"),
                                    local_spec(command, shared=True))


def test_a_wrapper_script_starts_each_trial_from_the_same_state(ztune):
    before = production(ztune.folder / "ckpt")
    ztune.env["WANDB_RUN_ID"] = "production"
    ztune.write("train.py", TRAIN)
    ztune.write("run.sh", f"{sys.executable} train.py --load ckpt --push_to_hub\n{EVALUATE}\n")
    trials = run_study(ztune, local_spec("sh run.sh", trials=3))["trials"]
    assert content(ztune.folder / "ckpt") == before
    assert [trial["value"] for trial in trials] == [4, 4, 4]
    for trial in trials:
        assert f"pushed: False tracker: {trial['job']}" in (ztune.folder / trial["log"]).read_text()


def test_a_config_file_is_refused_until_the_line_shown_is_added(ztune):
    before = production(ztune.folder / "ckpt")
    ztune.write("train.yaml", "output_dir: ckpt\n")
    ztune.write("fit.sh", f'{RESUMING}; fit "$(sed "s/.*: //" "$2")"')
    spec = local_spec("sh fit.sh --config train.yaml", trials=2)
    message = refusal(ztune, spec)
    assert 'files: {config: "train.yaml"}' in message and "shared: [output_dir]" in message
    assert not (ztune.folder / "study.db").exists()

    spec["patch"]["files"] = {"config": "train.yaml"}
    spec["job"]["local"]["command"] = "sh fit.sh --config ${{ files.config }}"
    assert_each_started_fresh(run_study(ztune, spec)["trials"], ztune.folder)
    assert content(ztune.folder / "ckpt") == before


def test_hooks_see_the_runs_own_outputs(ztune):
    production(ztune.folder / "ckpt")
    ztune.write("train.py", TRAIN)
    ztune.write("count.sh", 'wc -l < "$1"')
    ztune.write("fixed.sh", "wc -l < ckpt/model")
    ztune.write("add.py", "import json, sys\njob = json.load(sys.stdin)['job']\n"
                          "job['command'] += ' --save=./ckpt'\nprint(json.dumps(job))")
    spec = local_spec(f"{sys.executable} train.py", trials=2)
    spec["objective"] = {"exec": ["sh", "fixed.sh"], "direction": "minimize"}
    assert "fixed.sh has the path ckpt written into it" in refusal(ztune, spec)

    spec["objective"]["exec"] = ["sh", "count.sh", "ckpt/model"]
    spec["patch"]["exec"] = [sys.executable, "add.py"]
    assert_each_started_fresh(run_study(ztune, spec)["trials"], ztune.folder)


def test_parallel_runs_listen_on_different_ports(ztune):
    ztune.write("train.py", """\
import glob, os, socket, time
server = socket.create_server(("127.0.0.1", int(os.environ["MASTER_PORT"])))
open(f"up.{os.getpid()}", "w")
while len(glob.glob("up.*")) < 3:
    time.sleep(0.02)
print("value:", server.getsockname()[1])
""")
    spec = local_spec(f"MASTER_PORT=29500 {sys.executable} train.py", trials=3, parallel=3,
                      timeout="20s")
    ports = {trial["value"] for trial in run_study(ztune, spec)["trials"]}
    assert len(ports - {None, 29500}) == 3
