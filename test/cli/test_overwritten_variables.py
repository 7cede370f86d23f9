"""A spec is refused if a script file overwrites a tuned variable, and accepted otherwise."""

import pytest

from local_specs import local_spec, refusal, run_study

FILES = {
    "train.py": "import os\nprint('value:', os.environ['X'])",
    "env.sh": "export A=1 X=7",
    "defaults.sh": "export X=${X:-7}",
    "sub/run.sh": 'cd "$(dirname "$0")/.."\n. ./env.sh\npython3 train.py',
}


def spec(ztune, command, script):
    for name, text in {**FILES, "run.sh": f"#!/bin/bash\n{script}"}.items():
        ztune.write(name, text).chmod(0o755)
    return local_spec(command)


@pytest.mark.parametrize("command, script, culprit", [
    (". ./env.sh; python3 train.py", "", "env.sh"),
    ("export X=1; . ./env.sh && python3 train.py --x $X", "", "env.sh"),
    ("cd sub && bash run.sh", "", "env.sh"),
    ("bash run.sh", "set -e\nexport X=7\npython3 train.py", "run.sh"),
    (["./run.sh"], "X=7\necho value: $X", "run.sh"),
    ("bash run.sh", 'echo "X is $X"\nX=7 python3 train.py | tee log', "run.sh"),
    ("bash run.sh", "env X=7 python3 train.py", "run.sh"),
    ("bash run.sh", "export X=$(nproc)\npython3 train.py", "run.sh"),
    ("bash run.sh", "unset X\npython3 train.py", "run.sh"),
    ("bash run.sh", "main() { X=7; python3 train.py; }\nmain", "run.sh"),
    ("bash run.sh", "if [ -f env.sh ]; then\n  source env.sh\nfi\npython3 train.py", "env.sh"),
    ("bash run.sh", 'source "$(dirname "$0")/env.sh"\nY=$X\npython3 train.py $Y', "env.sh"),
])
def test_an_overwritten_variable_is_refused(ztune, command, script, culprit):
    message = refusal(ztune, spec(ztune, command, script))
    assert f"{culprit} overwrites the variable X" in message and 'X="${X:-value}"' in message


@pytest.mark.parametrize("command, script", [
    (". ./defaults.sh; python3 train.py", ""),
    (". ./env.sh; X=1 python3 train.py", ""),
    (". ./env.sh; env X=1 python3 train.py", ""),
    ("(. ./env.sh); sh env.sh; python3 train.py", ""),
    ("Y=$X; . ./env.sh; echo value: $Y", ""),
    ("bash run.sh $X", "X=$1\npython3 train.py"),
    ("bash run.sh", 'if [ -z "$X" ]; then X=7; fi\npython3 train.py'),
    ("bash run.sh", '[ -n "$SMOKE" ] && X=7\npython3 train.py'),
    ("bash run.sh", '[ -n "$SMOKE" ] && . ./env.sh\npython3 train.py'),
    ("bash run.sh", "SAVED=$X\n. ./env.sh\nX=$SAVED\npython3 train.py"),
    ("bash run.sh", "X=7 python3 train.py\npython3 train.py"),
    ("bash run.sh", "echo value: $X\nX=7\necho $X"),
    ("bash run.sh", "echo value: $X > note\nX=7\npython3 train.py\ncat note"),
    ("bash run.sh", "cat > note <<END\nvalue: $X\nEND\nX=7\npython3 train.py\ncat note"),
    ("bash run.sh", "f() { local X=7; }\nf\npython3 train.py"),
])
def test_a_variable_that_reaches_the_program_is_not_refused(ztune, command, script):
    assert run_study(ztune, spec(ztune, command, script))["best"]["value"] == 500


def test_only_the_first_line_makes_a_file_a_shell_script(ztune):
    ztune.write("tool", "#!/usr/bin/env python3\n#!/bin/sh\nX=7\nprint\n").chmod(0o755)
    ztune.write("spec.yaml", local_spec(["./tool"]))
    assert "overwrites" not in ztune.run("check", "spec.yaml").stderr
