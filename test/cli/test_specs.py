"""Runs the specs in specs/ on fake launchers that print their arguments and a sample log.

The sample logs use the formats of the framework versions that specs/README.md names.
"""

import json
import re

import pytest
from pytest import approx

from local_specs import run_study
from ztune_cli import ROOT

SPECS = ROOT / "specs"

LAUNCHER = """#!/bin/sh
echo "called with: $*"
env | grep -E '^(OMP|PYTORCH|CUDA|NCCL)_' | sed 's/^/variable: /'
for word; do case $word in *.json) echo "config: $(tr -d '\\n' < "$word")";; esac; done
cat lines
"""


@pytest.fixture(autouse=True)
def fake_launchers(ztune):
    ztune.env = {name: value for name, value in ztune.env.items()
                 if not name.startswith(("OMP_", "PYTORCH_", "CUDA_", "NCCL_"))}
    ztune.env["PATH"] = f"{ztune.folder / 'bin'}:{ztune.env['PATH']}"
    for launcher in ("torchrun", "deepspeed", "mpirun", "python3"):
        ztune.write(f"bin/{launcher}", LAUNCHER).chmod(0o755)


def replaced(text, **sections):
    for key, value in sections.items():
        text = re.sub(rf"^{key}:.*\n( .*\n)*", "", text, flags=re.MULTILINE)
        text += f"{key}: {json.dumps(value)}\n"
    return text


def study(ztune, text, command, lines, *points, expect=0, **sections):
    """Runs the baseline and then the points, with `command` in place of the spec's job."""
    if command:
        sections["job"] = {"local": {"command": command}}
    ztune.write("lines", "".join(f"{line}\n" for line in lines))
    sections = {"trials": 1 + len(points), "confirm": 0, "enqueue": points, "seed": 1, **sections}
    report = run_study(ztune, replaced(text, **sections), expect)
    for trial in report["trials"]:
        log = (ztune.folder / trial["log"]).read_text()
        trial["calls"] = re.findall("^called with: (.*)", log, re.MULTILINE)
        trial["env"] = dict(re.findall("^variable: (.*?)=(.*)", log, re.MULTILINE))
        trial["configs"] = re.findall("^config: (.*)", log, re.MULTILINE)
    return report


def spec(name):
    return (SPECS / f"{name}.yaml").read_text()


def test_the_readme_lists_each_spec():
    listed = re.findall(r"^\| \[(\S+)\]\(\1\)", (SPECS / "README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(path.name for path in SPECS.glob("*.yaml"))


def test_local_keeps_an_inaccurate_trial_from_winning(ztune):
    report = study(ztune, spec("local"), None, ["accuracy: 0.95", "accuracy: 0.85"], expect=None)
    [trial] = report["trials"]
    assert trial["calls"] == ["train.py --epochs 3 --learning-rate 0.001 --batch-size 32"]
    assert (trial["metrics"], report["best"]) == ({"accuracy": 0.85}, None)


def test_many_gpus(ztune):
    [trial] = study(ztune, spec("many-gpus"), "torchrun train.py --output-dir /data/run",
                    ["val_loss=0.9", "val_loss: 0.7", "train_loss=0.1"], budget=None)["trials"]
    assert trial["value"] == 0.7
    [(option, port, call)] = [call.split(" ", 2) for call in trial["calls"]]
    assert option == "--master_port" and port != "29500"
    assert call == (
        f"train.py --output-dir /tmp/{trial['job']} --learning-rate 0.0003 --weight-decay 0.01")


@pytest.mark.parametrize("memory", ["  max mem: 9120", ""], ids=["gpu", "cpu"])
def test_torchrun(ztune, memory):
    def step(number, seconds, wait):
        return (f"Epoch: [0]  [{20 * number:4d}/5005]  eta: 0:21:07  lr: 0.1  img/s: 811.52  "
                f"loss: 6.9120 (6.9342)  acc1: 0.0000 (0.1042)  acc5: 0.0000 (0.5208)  "
                f"time: {seconds:.4f}  data: {wait:.4f}{memory}")

    lines = [step(0, 9.5, 4), step(1, 0.9, 0.3), "Epoch: [0] Total time: 0:00:31",
             "Test:   [  0/196]  eta: 0:05:02  loss: 6.8 (6.8)  time: 1.5400  data: 1.4100",
             *[step(number, 0.2, 0.01) for number in range(2, 11)], step(11, 0.7, 0.06),
             step(12, 50, 40)]
    report = study(
        ztune, spec("torchrun"),
        "torchrun --nproc_per_node=8 train.py --model resnet50 --batch-size 32 "
        "--output-dir /data/run --resume /data/run/checkpoint.pth", lines,
        {"batch_size": 128, "workers": 8, "omp_threads": 4, "amp": True,
         "allocator": "expandable_segments:True"})
    baseline, trial = report["trials"]
    assert (baseline["value"], trial["value"]) == approx((32 / 0.25, 128 / 0.25))
    assert report["best"]["number"] == 1
    assert trial["metrics"]["data_wait_s"] == approx(0.015)
    assert trial["metrics"].get("memory_mb") == (9120 if memory else None)
    assert trial["calls"] == [
        "--nproc_per_node=8 train.py --model resnet50 --batch-size 128 "
        f"--output-dir /tmp/{trial['job']} --workers 8 --amp --print-freq 20"]
    assert baseline["env"] == {"OMP_NUM_THREADS": "1"}
    assert trial["env"] == {"OMP_NUM_THREADS": "4",
                            "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


TRAINER = ("torchrun run_clm.py --do_train --output_dir /data/run --save_strategy steps "
           "--eval_strategy epoch --load_best_model_at_end --push_to_hub True "
           "--resume_from_checkpoint /data/run/checkpoint-500 --report_to wandb tensorboard")
# Each function prints a map of numbers as that version of transformers does.
VERSIONS = pytest.mark.parametrize("printed", [
    str, lambda logs: str({key: f"{value:.4g}" for key, value in logs.items()})], ids=["4", "5"])


def trainer_start(trial, eval_strategy):
    return (f"run_clm.py --do_train --output_dir /tmp/{trial['job']} --save_strategy no "
            f"--eval_strategy {eval_strategy} --push_to_hub False --report_to none")


@VERSIONS
def test_huggingface(ztune, printed):
    lines = [printed({"eval_loss": 2.5, "eval_runtime": 3.1, "epoch": 0.5}),
             "\r 99%|#########9| 99/100 [01:39<00:01]\r" + printed({"eval_loss": 1.75, "epoch": 1}),
             printed({"loss": 1.2, "grad_norm": 0.8, "learning_rate": 1e-06, "epoch": 1}),
             printed({"train_runtime": 100.4, "train_loss": 1.9, "epoch": 1})]
    report = study(ztune, spec("huggingface"), TRAINER, lines)
    [trial] = report["trials"]
    assert (trial["value"], report["direction"]) == (1.75, "minimize")
    assert trial["calls"] == [
        f"{trainer_start(trial, 'steps')} --learning_rate 5.0e-05 --weight_decay 0 "
        "--warmup_steps 0 --lr_scheduler_type linear --eval_steps 0.1"]


@VERSIONS
def test_huggingface_fails_a_trial_that_diverges(ztune, printed):
    lines = [printed({"eval_loss": 2.5}), printed({"eval_loss": float("nan")})]
    [trial] = study(ztune, spec("huggingface"), TRAINER, lines, expect=1)["trials"]
    assert trial["reason"] == "not_finite"


@VERSIONS
def test_huggingface_speed(ztune, printed):
    lines = [printed({"eval_loss": 2.5, "eval_samples_per_second": 99.5}),
             printed({"loss": 2.1, "train_runtime": 4.5, "train_tokens_per_second": 7100.0}),
             printed({"train_runtime": 2.1, "train_samples_per_second": 12340.0,
                      "train_steps_per_second": 48.2})]
    report = study(ztune, spec("huggingface-speed"), TRAINER, lines,
                   {"micro_batch": 16, "checkpointing": True, "workers": 4})
    trial = report["trials"][1]
    assert (trial["value"], report["direction"]) == (12340, "maximize")
    assert trial["calls"] == [
        f"{trainer_start(trial, 'no')} --per_device_train_batch_size 16 "
        "--gradient_accumulation_steps 2 --gradient_checkpointing --dataloader_num_workers 4 "
        "--max_steps 100"]


MEGATRON = ["bash", "-c", """
export CUDA_DEVICE_MAX_CONNECTIONS=1
TRAINING=(--micro-batch-size 2 --global-batch-size 256 --rampup-batch-size 16 16 5000 --bf16)
PARALLEL="--tensor-model-parallel-size 4 --pipeline-model-parallel-size 2 --sequence-parallel"
torchrun --nnodes 2 pretrain_gpt.py "${TRAINING[@]}" $PARALLEL --recompute-activations \\
  --num-layers-per-virtual-pipeline-stage 4 --save /data/run --load /data/run --log-interval 100 \\
  --tensorboard-dir /data/board --wandb-project gpt
"""]


def iteration(number, milliseconds, stamp=" [2026-01-05 09:00:00.120000]"):
    return (f"{stamp} iteration {number:8d}/  500000 | consumed samples: {256 * number:12d} | "
            f"elapsed time per iteration (ms): {milliseconds:.1f} | "
            f"throughput per GPU (TFLOP/s/GPU): {1e6 / milliseconds:.1f} | "
            "learning rate: 3.000000E-07 | global batch size:   256 | lm loss: 1.081234E+01 |")


def options_of(trial):
    [call] = trial["calls"]
    return dict(re.findall(r"--(\S+) ?([^-]*?)(?= --|$)", call))


def test_megatron(ztune):
    times = [41000, 9000, 8000, 7000, 6000, 2400, 2500, 9900]
    lines = ["  log_throughput .................................. True",
             "time across ranks (ms):", "    model-and-optimizer-setup ......: (812.10, 840.55)",
             *[iteration(number, time) for number, time in enumerate(times, 1)]]
    report = study(
        ztune, spec("megatron"), MEGATRON, lines,
        {"tensor": 1, "pipeline": 4, "chunks": 4, "micro_batch": 4, "recompute": "full"},
        {"tensor": 8, "pipeline": 1, "chunks": 1, "micro_batch": 8, "recompute": "selective"})
    baseline, deep, wide = report["trials"]
    assert (deep["value"], report["direction"]) == (2500, "minimize")
    assert deep["metrics"] == {"tflops_per_gpu": 400}

    always = {"nnodes": "2 pretrain_gpt.py", "bf16": "", "global-batch-size": "256",
              "exit-interval": "25", "log-interval": "1", "log-throughput": ""}
    assert options_of(baseline) == {
        **always, "tensor-model-parallel-size": "2", "pipeline-model-parallel-size": "2",
        "micro-batch-size": "1", "sequence-parallel": ""}
    assert options_of(deep) == {
        **always, "tensor-model-parallel-size": "1", "pipeline-model-parallel-size": "4",
        "micro-batch-size": "4", "num-layers-per-virtual-pipeline-stage": "2",
        "recompute-granularity": "full", "recompute-method": "uniform", "recompute-num-layers": "1"}
    assert options_of(wide) == {
        **always, "tensor-model-parallel-size": "8", "pipeline-model-parallel-size": "1",
        "micro-batch-size": "8", "sequence-parallel": "", "recompute-granularity": "selective",
        "recompute-activations": ""}
    assert (deep["env"], wide["env"]) == ({}, {"CUDA_DEVICE_MAX_CONNECTIONS": "1"})


def test_megatron_tries_just_the_layouts_that_can_start(ztune):
    gpus, layers, groups, batch = 12, 12, 2, 36
    numbers = {"16": gpus, "32": layers, "8 %": f"{groups} %", "256": batch}
    text = re.sub("|".join(numbers), lambda found: str(numbers[found[0]]), spec("megatron"))
    text = text.replace("[null, selective, full]", "[null]")
    lines = [iteration(number, 2500, stamp="") for number in range(1, 7)]
    trials = study(ztune, text, MEGATRON, lines, trials=200, sampler="grid")["trials"]

    def can_start(tensor, pipeline, chunks, micro_batch):
        data, idle = divmod(gpus, tensor * pipeline)
        if idle or groups % tensor or layers % pipeline or batch % (micro_batch * data):
            return False
        return chunks == 1 or (pipeline > 1 and layers // pipeline % chunks == 0
                               and batch // (micro_batch * data) % pipeline == 0)

    sizes = [1, 2, 4, 8]
    legal = {(t, p, c, m) for t in sizes for p in sizes for c in sizes[:3] for m in sizes
             if can_start(t, p, c, m)}
    names = ["tensor", "pipeline", "chunks", "micro_batch"]
    assert {tuple(trial["params"][name] for name in names) for trial in trials} == legal


def test_deepspeed(ztune):
    def step(number, speed):
        return ("[2026-01-05 09:00:00,120] [INFO] [timer.py:264:stop] "
                f"epoch=0/micro_step={8 * number}/global_step={number}, "
                f"RunningAvgSamplesPerSec=77.25, CurrSamplesPerSec={speed}, "
                f"MemAllocated=12.5GB, MaxMemAllocated={20 + number / 4}GB")

    speeds = [3.5] * 5 + [100.0, 300.0] * 15 + [1.0]
    ztune.write("ds_config.json.in", (SPECS / "ds_config.json.in").read_text())
    report = study(
        ztune, spec("deepspeed"),
        "deepspeed --num_gpus 8 train.py --deepspeed --deepspeed_config ds.json --output_dir out",
        [step(number, speed) for number, speed in enumerate(speeds, 1)],
        {"zero_stage": 3, "micro_batch": 16, "overlap": True, "bucket": 50000000})
    trial = report["trials"][1]
    assert (trial["value"], report["direction"]) == (approx(150), "maximize")
    assert trial["metrics"] == {"memory_gb": 20 + 35 / 4}
    assert re.fullmatch(r"--num_gpus 8 train.py --deepspeed --deepspeed_config /\S+/ds.json "
                        f"--output_dir /tmp/{trial['job']}", trial["calls"][0])
    assert json.loads(trial["configs"][0]) == {
        "train_batch_size": 256, "train_micro_batch_size_per_gpu": 16, "steps_per_print": 1,
        "log_level": "info",
        "zero_optimization": {"stage": 3, "overlap_comm": True, "reduce_bucket_size": 50000000,
                              "allgather_bucket_size": 50000000}}


NCCL_TESTS = "mpirun -n 16 -x NCCL_DEBUG=WARN /opt/build/all_reduce_perf -b 8 -e 8G -f 2 -g 1"


def nccl_lines(wrong):
    return ["#       size    count   type   redop   root     time   algbw   busbw  #wrong",
            f"    16777216  4194304  float     sum     -1    412.7   40.65   76.22  {wrong:6d}",
            f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}",
            "# Avg bus bandwidth    : 181.407 ", "#"]


def test_nccl(ztune):
    report = study(ztune, spec("nccl"), NCCL_TESTS, nccl_lines(wrong=0),
                   {"algorithm": "allreduce:tree", "protocol": "Simple", "min_ctas": 16,
                    "buffer_mib": 8, "queue_pairs": 4, "cross_nic": 0})
    baseline, trial = report["trials"]
    assert (report["best"]["value"], report["direction"]) == (181.407, "maximize")
    assert baseline["env"] == {"NCCL_BUFFSIZE": "4194304", "NCCL_IB_QPS_PER_CONNECTION": "1",
                               "NCCL_CROSS_NIC": "2"}
    assert trial["env"] == {
        "NCCL_ALGO": "allreduce:tree", "NCCL_PROTO": "Simple", "NCCL_MIN_CTAS": "16",
        "NCCL_BUFFSIZE": "8388608", "NCCL_IB_QPS_PER_CONNECTION": "4", "NCCL_CROSS_NIC": "0"}
    launcher, program = trial["calls"][0].split("/opt/build/all_reduce_perf ")
    assert set(re.findall(r"-x (\w+)", launcher)) == {*trial["env"], "NCCL_DEBUG"}
    assert "-n 16 " in launcher
    assert program == "-b 16M -e 1G -f 2 -g 1 -w 10 -n 50 -c 1"


def test_nccl_keeps_wrong_sums_from_winning(ztune):
    report = study(ztune, spec("nccl"), NCCL_TESTS, nccl_lines(wrong=3), expect=None)
    assert (report["trials"][0]["metrics"], report["best"]) == ({"wrong_values": 3}, None)


VLLM = """#!/bin/sh
echo "called with: $*"
if [ "$1" = bench ]; then exec cat lines; fi
trap 'rm listening; echo server stopped; exit' TERM
touch listening
while sleep 0.02; do :; done
"""
# This fake curl fails the first time, and then waits for the server, so that the spec's loop need
# not sleep.
CURL = """#!/bin/sh
if mkdir asked 2>/dev/null; then exit 7; fi
until [ -e listening ]; do sleep 0.02; done
rmdir asked
"""


def vllm_study(ztune, *points, server=VLLM, curl=CURL, changed=(), expect=0):
    ztune.write("bin/vllm", server).chmod(0o755)
    ztune.write("bin/curl", curl).chmod(0o755)
    results = {"Successful requests": 1000, "Failed requests": 0,
               "Output token throughput (tok/s)": "2480.55",
               "Peak output token throughput (tok/s)": "5120.00",
               "Total token throughput (tok/s)": "12402.75",
               "Mean TTFT (ms)": "1800.10", "P99 TTFT (ms)": "9100.25",
               "Median TPOT (ms)": "80.02", "P99 TPOT (ms)": "101.50", "P99 ITL (ms)": "310.00",
               **dict(changed)}
    lines = [f"{label + ':':<40} {value:<10}" for label, value in results.items()]
    lines.append("Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: 7.1 tokens/s")
    return study(ztune, spec("vllm"), None, lines, *points, expect=expect)


def test_vllm(ztune):
    report = vllm_study(ztune, {"sequences": 128, "batched_tokens": 4096, "memory": 0.95})
    baseline, trial = report["trials"]
    assert (report["best"]["value"], report["direction"]) == (2480.55, "maximize")
    assert trial["metrics"] == {"requests": 1000, "first_token_p99_ms": 9100.25,
                                "next_token_p99_ms": 101.5}
    serve = "serve Qwen/Qwen2.5-7B-Instruct --host 127.0.0.1 --port 18000"
    assert baseline["calls"][0] == f"{serve} --gpu-memory-utilization 0.9"
    assert trial["calls"][0] == (f"{serve} --max-num-seqs 128 --max-num-batched-tokens 4096 "
                                 "--gpu-memory-utilization 0.95")
    assert trial["calls"][1] == baseline["calls"][1]
    assert (ztune.folder / trial["log"]).read_text().endswith("server stopped\n")


@pytest.mark.parametrize("changed", [
    {"Successful requests": 990}, {"P99 TTFT (ms)": "25000.00"}, {"P99 TPOT (ms)": "250.00"}])
def test_vllm_keeps_a_server_that_is_late_or_drops_requests_from_winning(ztune, changed):
    report = vllm_study(ztune, changed=changed, expect=None)
    assert (report["trials"][0]["value"], report["best"]) == (2480.55, None)


def test_vllm_fails_a_trial_whose_server_dies(ztune):
    [trial] = vllm_study(
        ztune, server="#!/bin/sh\necho 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1\n",
        curl="#!/bin/sh\nexit 7\n", expect=1)["trials"]
    assert trial["reason"] == "oom"


def test_vllm_does_not_measure_another_server(ztune):
    [trial] = vllm_study(ztune, curl="#!/bin/sh\n", expect=1)["trials"]
    assert (trial["reason"], trial["calls"]) == ("exit_code", [])
