"""A tuned variable reaches the program through any nesting of wrappers that clear variables."""

import os
import random
import shlex
import subprocess
import sys

import pytest

from local_specs import local_spec, refusal, run_study

# This program fakes each wrapper, according to the name that it is called by. It keeps only PATH
# and the variables that the real wrapper would pass on.
WRAPPER = """
import csv, os, sys
tool, words, outer = os.path.basename(sys.argv[0]), sys.argv[1:], os.environ
inner = {"PATH": outer["PATH"]}

def give(item):
    name, assigned, value = item.partition("=")
    if assigned or name in outer:
        inner[name] = value if assigned else outer[name]

container = tool in ("docker", "podman", "apptainer")
if container:
    words.pop(0)
if tool == "apptainer":
    inner.update({k[13:]: v for k, v in outer.items() if k.startswith("APPTAINERENV_")})
while words[0].startswith("-") or "=" in words[0]:
    word = words.pop(0)
    if word == "--env" and words[0].count("=") > 1:  # Apptainer then reads a row of CSV
        give(next(csv.reader([words.pop(0)]))[0])
    elif word in ("-e", "--env", "-x"):
        give(words.pop(0))
    elif word == "-genv":
        give(words.pop(0) + "=" + words.pop(0))
    elif word.startswith(("--export=", "--preserve-env=")):
        for item in word.partition("=")[2].split(","):
            give(item)
    elif not word.startswith("-"):
        give(word)
words = words[container:]
os.execvpe(words[0], words, inner)
"""
STARTS = ["docker run --rm image", "podman exec box", "apptainer exec --cleanenv i.sif", "sudo",
          'env -i PATH="$PATH"', "env -u X -u TOKEN", "srun --export=NONE", "mpirun",
          "mpiexec -genvnone", "bash -c"]
VALUES = ["a b", "it's,x=1"]


@pytest.fixture
def wrapped(ztune):
    for name in "docker podman apptainer sudo srun mpirun mpiexec".split():
        ztune.write(f"bin/{name}", f"#!{sys.executable} -S\n{WRAPPER}").chmod(0o755)
    ztune.write("train", '#!/bin/sh\necho "$X|$TOKEN|$PYTHONUNBUFFERED"; echo value: ${#X}\n'
                ).chmod(0o755)
    ztune.env["PATH"] = f"{ztune.folder}/bin:{os.environ['PATH']}"
    return ztune


def spec_of(starts, **keys):
    command = "./train"
    for start in reversed(starts):
        command = f"{start} {shlex.quote(command) if start == 'bash -c' else command}"
    return local_spec(command, parameters={"x": VALUES}, sampler="grid", trials=2, confirm=0,
                      patch={"env": {"X": "${{ x }}", "TOKEN": "secret"}}, **keys)


def first_lines(ztune, report):
    return [(ztune.folder / trial["log"]).read_text().splitlines()[0] for trial in report["trials"]]


@pytest.mark.parametrize("starts", [
    *([start] for start in STARTS),
    *(random.Random(seed).choices(STARTS, k=4) for seed in range(20))], ids=" ".join)
def test_variables_arrive_in_each_trial_and_in_the_best_job(wrapped, starts):
    report = run_study(wrapped, spec_of(starts))
    assert first_lines(wrapped, report) == [f"{value}|secret|" for value in VALUES]
    best = wrapped.run("best", "--format", "command").stdout
    done = subprocess.run(["sh", "-c", best], cwd=wrapped.folder, env=wrapped.env, text=True,
                          capture_output=True, check=True)
    assert done.stdout.startswith("a b|")


def test_python_is_unbuffered_in_a_container_whose_log_is_read_live(wrapped):
    report = run_study(wrapped, spec_of(["sudo", "docker run image"], stop_early="median"))
    assert first_lines(wrapped, report)[0] == "a b|secret|1"


@pytest.mark.parametrize("script, refused", [
    ("docker run --rm image ./train", True),
    ("nvidia-smi; sudo bash -c './train'", True),
    ("sh inner.sh", True),
    ("cd sub && ./start", True),
    ('# X is tuned\necho "X is $X"\ndocker run --rm image ./train', True),
    ("echo $X > x.txt\ndocker run --rm image ./train", False),
    ("ssh host python train.py", True),
    ("docker run -e X image ./train", False),
    ("docker run --env-file <(env) image ./train", False),
    ("sudo ./prepare; ./train", False),
    ("mpirun -np 2 ./train", False),
    ("sh run.sh", False),
])
def test_a_script_file_that_drops_the_variable_is_refused(ztune, script, refused):
    ztune.write("run.sh", script)
    ztune.write("inner.sh", "env -i ./train")
    ztune.write("sub/start", "#!/bin/sh\ndocker run image ./train")
    spec = local_spec("bash run.sh")
    ztune.write("spec.yaml", spec)
    if refused:
        assert "keeps the variable X from the program" in refusal(ztune, spec)
    else:
        ztune.run("check", "spec.yaml")
