"""Provides a fake training program that can crash, and scripts that hide its crash."""

import os
import random
import re
import subprocess
from collections.abc import Sequence
from typing import Any

from local_specs import local_spec, run_study
from ztune_cli import Ztune

# These are the values of the parameter x. The program prints its reading before it crashes.
HEALTHY, EXITS, KILLED = 30, 20, 10

PROGRAM = f"""#!/bin/sh
case $* in
  *optional*) exit 1 ;;
  *steady*) X={HEALTHY} ;;
  *serve*) touch "up-$X"; exec sleep 60 ;;
  *flaky*) if mkdir "attempt-$X" 2>/dev/null; then exit 1; fi ;;
esac
echo "value: $X"
case $X in
  {EXITS}) exit 3 ;;
  {KILLED}) kill -9 $$ ;;
esac
"""

# Each layer wraps a list of commands, which replaces CMD, or QUOTED as one shell word. NUM is
# replaced by a number that is unique to the layer.
POSIX_LAYERS = [
    "CMD\necho finished $?",
    "CMD; exit 0",
    "{ CMD\n} | tee log-NUM-$X",
    "{ CMD\n} 2>&1 | cat",
    "{ CMD\n} >log-NUM-$X 2>&1; cat log-NUM-$X",
    "{ CMD\n} || true",
    "{ CMD\n} || echo failed $?",
    "{ CMD\n} && echo good",
    "( CMD\n)",
    "( CMD\n); echo $?",
    "fNUM() { CMD\n}; fNUM",
    "{ CMD\n} & wait",
    "{ CMD\n} & pNUM=$!; wait $pNUM; echo waited $?",
    "{ CMD\n} & sleep 0 & wait",
    'oNUM=$( CMD\n); echo "$oNUM"',
    "if { CMD\n}; then echo good; else echo bad; fi",
    "for iNUM in a b; do CMD\ndone",
    "case a in a) CMD\n;; esac",
    "if true; then CMD\nfi",
    "set -e; CMD",
    "set -u; CMD",
    "trap 'exit 0' EXIT; CMD",
    "trap 'echo ending' EXIT; CMD",
    "yes | head -1; CMD",
    "python optional_setup.py || true; CMD",
    "if python -c 'import optional'; then echo found; fi; CMD",
    "CMD\nsNUM=$?; rm -f nothing; exit $sNUM",
    "eval QUOTED",
    "sh -c QUOTED",
    "env A=b bash -c QUOTED",
]
BASH_LAYERS = [
    "set -o pipefail; CMD",
    '{ CMD\n} | cat; echo "${PIPESTATUS[@]}"',
    "cat <( CMD\n)",
    "set -E; trap 'echo error' ERR; CMD",
]
COMMANDS = [
    "python train.py",
    "python train.py 2>&1 | tee log-$X",
    "python train.py >log-$X 2>&1; cat log-$X",
    "A=b timeout 60 python train.py </dev/null",
    "python train.py <<END\ninput\nEND\n:",
    "python train.py & wait $!",
    "python train.py & wait",
    "( exec python train.py )",
    "exec python train.py | cat",
    "./train",
    "Rscript fit.R",
    "for try in a b; do python train.py flaky && break; done",
    "python train.py optional || python train.py",
    # A child of bash that is killed before it has started its program runs the EXIT trap.
    "rm -f up-$X; python serve.py & server=$!; until [ -e up-$X ]; do sleep 0.05; done\n"
    "python train.py; kill $server",
]


def generated_script(generator: random.Random, is_bash: bool) -> str:
    script = generator.choice(COMMANDS)
    layers = generator.choices(POSIX_LAYERS + (BASH_LAYERS if is_bash else []),
                               k=generator.randint(1, 4))
    needs_bash = False
    for number, layer in enumerate(layers):
        needs_bash = needs_bash or layer in BASH_LAYERS
        if needs_bash and layer.startswith("sh -c"):
            continue
        # A script that ends before it has shown its log has no value, even if it is healthy.
        if "; cat log" in layer and re.search(r"exit|set -e", script):
            script = f"( {script}\n)"
        quoted = "'" + script.replace("'", "'\\''") + "'"
        script = layer.replace("NUM", str(number)).replace("CMD", script).replace("QUOTED", quoted)
    return script


def install_programs(ztune: Ztune, program: str = PROGRAM) -> None:
    for name in ("bin/python", "bin/Rscript", "bin/julia", "bin/solver", "train"):
        ztune.write(name, program).chmod(0o755)
    ztune.env["PATH"] = f"{ztune.folder / 'bin'}{os.pathsep}{ztune.env['PATH']}"


def run_trials(ztune: Ztune, command: str | list[str],
               values: Sequence[int] = (HEALTHY, EXITS, KILLED), **keys: Any) -> list[Any]:
    """Runs a trial for each value of x."""
    spec = local_spec(command, parameters={"x": list(values)}, sampler="grid", confirm=0,
                      trials=len(values), parallel=len(values), **keys)
    trials = run_study(ztune, spec, expect=None)["trials"]
    return sorted(trials, key=lambda trial: values.index(trial["params"]["x"]))


def log_of(ztune: Ztune, trial: Any) -> str:
    return (ztune.folder / str(trial["log"])).read_text()


def output_without_ztune(ztune: Ztune, command: list[str], x: int) -> str:
    """Returns what the command prints when a user runs it directly."""
    for folder in ztune.folder.glob("attempt-*"):
        folder.rmdir()
    output = ztune.folder / "plain-output"
    with output.open("a") as file:
        file.truncate(0)
        subprocess.run(command, cwd=ztune.folder, env={**ztune.env, "X": str(x)}, timeout=60,
                       stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    return output.read_text()


def program_lines(log: str) -> list[str]:
    """Returns the lines of a log, without those that ztune's code or the shell printed."""
    # When bash reports a killed command, it also prints the command's here-document.
    return [line for line in log.splitlines()
            if line and not re.search(r"^~ztune~ |Killed|Terminated|Done  |^(input|END)$", line)]
