"""Writes a fixture in the built binary's database format. A fixture is never changed afterwards.

Usage: PYTHONPATH=test/support:test/fakes:test/batch:test/cloud \\
    python3 test/formats/make.py test/formats/<n>
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from backend_setup import open_backend
from backends import Backend
from fake_kubernetes import FakeKubernetes, Fault
from fake_studies import SPEC
from gated import kill, wait_until_running
from ztune_cli import Ztune, wait_for

LOCAL = """\
job:
  local:
    command: |
      case ${{ trial.name }} in
        *-1) echo "out of patience"; exit 3 ;;
        *-2) kill -9 $PPID; sleep 60 ;;
        *-4) touch waiting; until [ -e go ]; do sleep 0.02; done ;;
      esac
      echo "loss: $RATE"; echo "memory: $SIZE"
parameters:
  rate: {type: float, low: 1e-5, high: 1, log: true, default: 0.01}
  size: {type: int, low: 1, high: 64, default: 8}
  kernel: {type: categorical, choices: [007, 3.10, naïve, null], default: naïve}
  fused: {type: bool, default: false}
patch:
  env:
    RATE: ${{ rate }}
    SIZE: ${{ size }}
    KERNEL: ${{ kernel }}
    FUSED: ${{ fused }}
objective: {regex: 'loss: {number}', direction: minimize}
metrics:
  memory: {regex: 'memory: {number}', max: 48}
trials: 6
seed: 1
confirm: 1
warm_start: [{study: first}]
"""

PRUNED = """\
job:
  local:
    command: |
      for step in 1 2 3 4 5 6; do cat ${{ files.config }}; sleep 0.1; done
    gpus: ['0,1']
parameters:
  rate: {type: int, low: 1, high: 9, default: 2}
enqueue: [{rate: 1}, {rate: 9}]
patch:
  files: {config: config.yaml}
objective: {regex: 'loss: {number}', direction: minimize}
stop_early: asha
trials: 3
seed: 1
"""


def run_on_cluster(ztune: Ztune) -> None:
    """Runs a Kubernetes study in which one trial is run again and one is cancelled."""
    with FakeKubernetes().serving() as server:
        ztune.write("config", server.kubeconfig())
        ztune.write("cluster.yaml", {**SPEC, "name": "cluster", "seed": 1})
        server.faults.append(Fault("GET", "/log", 404))
        ztune.run("run", "cluster.yaml")
        server.running = True
        process = ztune.start("resume", "--trials", "3")
        wait_for(lambda: server.jobs)
        ztune.run("stop")
        process.communicate()


def run_on_pbs(backend: Backend) -> None:
    """Runs a PBS study with one trial under the script's time limit and one under an estimate."""
    backend.ztune.write("job.pbs", '#PBS -l walltime=24:00:00,ncpus=2,mem=1gb\necho "value: $X"\n')
    backend.study({"pbs": {"script": "job.pbs", "walltime": "auto"}},
                  name="batch", trials=2, seed=1)


def run_locally(ztune: Ztune) -> None:
    """Runs local studies with a failure, a rerun, a retry, and a job that outlives ztune."""
    ztune.write("first.yaml", LOCAL.replace("warm_start", "#").replace("*-4)", "*-9)"))
    ztune.run("run", "first.yaml")
    ztune.run("resume", "--retry", "failed")
    ztune.write("local.yaml", LOCAL)
    process = ztune.start("run", "local.yaml")
    wait_for((ztune.folder / "waiting").exists)
    wait_until_running(ztune, 4)
    kill(process)
    ztune.write("go", "")
    wait_for(lambda: list(ztune.folder.glob(".ztune-jobs/*-4/end.json")))


def main(fixture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, open_backend("pbs", Path(folder)) as backend:
        ztune = backend.ztune
        run_on_pbs(backend)
        run_on_cluster(ztune)
        ztune.write("config.yaml", "loss: ${{ rate }}\n")
        ztune.write("pruned.yaml", PRUNED)
        ztune.run("run", "pruned.yaml")
        run_locally(ztune)
        for name in ("first", "local", "cluster", "pruned", "batch"):
            report = json.dumps(ztune.report("--study", name), indent=1, ensure_ascii=False)
            ztune.write(f"{name}.json", report + "\n")
        shutil.copytree(ztune.folder, fixture, ignore=shutil.ignore_patterns(
            "go", "waiting", "config", "cluster.yaml", "first.yaml", "pruned.yaml", "config.yaml",
            "job.pbs", "spec.yaml", "study.db.lock"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
