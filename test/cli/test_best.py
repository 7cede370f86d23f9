"""Tests `ztune best` on local jobs."""

import json
import subprocess

import yaml

from local_specs import local_spec, run_study

SHOW = "import json, os, sys; print('value:', os.environ['X']); print(json.dumps(sys.argv[1:]))"


def arguments_of(ztune):
    """Runs the printed command in a shell, and returns the program's value line and arguments."""
    command = ztune.run("best", "--format", "command").stdout
    lines = subprocess.check_output(["sh", "-c", command], cwd=ztune.folder, text=True).splitlines()
    return lines[0], json.loads(lines[1])


def test_best_keeps_the_rules_that_use_a_parameter_and_lists_the_rest(ztune):
    ztune.write("train.py", SHOW)
    run_study(ztune, local_spec(
        "/usr/bin/python3 train.py --lr 9 --steps 1000 --out base --save", trials=3,
        parameters={"x": [3, 1, 2]},
        patch={"env": {"X": "${{ x }}", "QUIET": "1"}, "command": {
            "set": {"--lr": "${{ x / 10 }}", "--steps": 5, "--out": "${{ x }}/${{ trial.name }}"},
            "remove": ["--save"],
            "append": ["--cap", "7", "--wide", "${{ x }}", "4", "dry=true", "k=${{ x }}"]}}))
    assert arguments_of(ztune) == (
        "value: 1", "--lr 0.1 --steps 1000 --out base --save --wide 1 4 k=1".split())
    done = ztune.run("best")
    assert yaml.safe_load(done.stdout)["env"] == {"X": "1"}
    for rule in ("QUIET", "--steps", "--out", "--save", "--cap 7", "dry=true"):
        assert rule in done.stderr
    assert "--lr" not in done.stderr
    assert json.loads(ztune.run("best", "--format", "params").stdout) == {"x": 1}


def test_any_value_is_passed_as_one_literal_argument(ztune):
    ztune.write("train.py", SHOW)
    value = "</script> =1+2 | $(touch bad) 'q\" \x1b[2J\x9b\nno: #"
    words = ["/usr/bin/python3", "train.py"]
    for name, command in (("a", " ".join(words)), ("b", words)):
        run_study(ztune, local_spec(
            command, name=name, parameters={"x": [1], "v": [value]},
            patch={"env": {"X": "${{ x }}"}, "command": {"set": {"--v": "${{ v }}"}}}))
        assert arguments_of(ztune) == ("value: 1", ["--v", value])
    text = ztune.run("best").stdout
    assert yaml.safe_load(text)["command"][-1] == value and not set(text) & set("\x1b\x9b")


def test_a_tuned_config_file_is_saved_where_the_command_finds_it(ztune):
    ztune.write("c.json", '{"value: ": ${{ x }}}')
    run_study(ztune, local_spec(
        "tr -d '\"' < $CONFIG | sed 's/ : / /'", parameters={"x": [7]},
        patch={"files": {"c": "c.json"}, "env": {"CONFIG": "${{ files.c }}"}}))
    command = ztune.run("best", "--format", "command").stdout
    assert subprocess.check_output(["sh", "-c", command], text=True) == "{value: 7}"


def test_best_prints_nothing_when_there_is_no_best_trial(ztune):
    run_study(ztune, local_spec("false"), expect=1)
    done = ztune.run("best", expect=1)
    assert done.stdout == "" and "no best trial" in done.stderr
