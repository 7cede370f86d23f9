"""The real argparse and the real Hydra parse each value as the spec intended."""

import json
import os
import random
import sys

import pytest

from local_specs import local_spec, run_study
from ztune_cli import ROOT

ARGPARSE = """
import argparse, json
parser = argparse.ArgumentParser()
parser.add_argument("--number", type=float)
parser.add_argument("--text")
parser.add_argument("--list", type=float, nargs="*")
print(json.dumps([v for v in vars(parser.parse_args()).values() if v is not None][0]))
print("value: 1")
"""
HYDRA = """
import json, hydra, omegaconf

@hydra.main(version_base=None)
def main(config):
    print(json.dumps(omegaconf.OmegaConf.to_container(config, resolve=True)))
    print("value: 1")

main()
"""


@pytest.fixture
def hydra_python():
    prefix = ROOT / "build" / "hydra"
    if not (prefix / "installed").exists():
        obstacle = "Hydra is missing (test/install-hydra needs micromamba)"
        if os.environ.get("CI"):
            pytest.fail(f"{obstacle}, and CI may not skip its tests", pytrace=False)
        pytest.skip(obstacle)
    return prefix / "bin" / "python"


def parsed(ztune, command, rules, parameters):
    """Runs a grid, and returns the value that the program parsed in each trial."""
    report = run_study(ztune, local_spec(
        command, parameters=parameters, patch={"command": rules}, sampler="grid", trials=20,
        confirm=0), expect=None)
    logs = [(ztune.folder / trial["log"]).read_text() for trial in report["trials"]]
    assert all(log.endswith("value: 1\n") for log in logs), logs
    return [json.loads(log.splitlines()[-2]) for log in logs]


@pytest.mark.parametrize("way", ["overwrite", "add", "append", "template"])
@pytest.mark.parametrize("option, choices", [
    ("--number", [-1e22, -0.5, -1e-5, -1.5e-7, 1e-5]),
    ("--text", ["-O3", "-inf", "-a b", "plain"]),
    ("--list", [[32, 32], [-1e-5, 2, -3], []]),
])
def test_argparse_accepts_every_value(ztune, way, option, choices):
    ztune.write("t.py", ARGPARSE)
    words, rules = {
        "overwrite": (f"{option} 1", {"set": {option: "${{ v }}"}}),
        "add": ("", {"set": {option: "${{ v }}"}}),
        "append": ("", {"append": [option, "${{ v }}"]}),
        "template": (option + " ${{ v }}", {}),
    }[way]
    assert parsed(ztune, f"{sys.executable} t.py {words}", rules, {"v": choices}) == choices


@pytest.mark.parametrize("words, rules", [
    ("text=a", {"set": {"text": "${{ v }}"}}),
    ("", {"append": ["text=${{ v }}"]}),
    ("text=${{ v }}", {})])
def test_a_program_that_splits_its_own_arguments_gets_no_quotes(ztune, words, rules):
    ztune.write("t.py", "import json, sys\nprint(json.dumps(sys.argv[1].split('=', 1)[1]))\n"
                        "print('value: 1')")
    choices = ["a,b", "(3, 5)", "x&y"]
    assert parsed(ztune, f"{sys.executable} t.py {words}", rules, {"v": choices}) == choices
    assert "'\\''" not in ztune.run("best", "--format", "command").stdout


def through_hydra(ztune, python, way, values):
    """Passes all the values in one job, since Hydra is slow to start."""
    ztune.write("t.py", HYDRA)
    keys = {f"+k{i}": "${{ v%d }}" % i for i in range(len(values))}
    overrides = [f"{key}={template}" for key, template in keys.items()]
    words, rules = {
        "set": ([], {"set": keys}), "append": ([], {"append": overrides}),
        "template": (overrides, {})}[way]
    [config] = parsed(ztune, " ".join([f"{python} t.py +base=7", *words]), rules,
                      {f"v{i}": [value] for i, value in enumerate(values)})
    return [config[f"k{i}"] for i in range(len(values))]


@pytest.mark.parametrize("way", ["set", "append", "template"])
def test_hydra_gets_text_as_text_and_its_own_syntax_as_written(ztune, hydra_python, way):
    unchanged = [
        "a,b", "x&y", "a b", " a ", "k=v", "(3, 5)", "[1,", "a]", "{", "it's", 'say "hi"', "a#b",
        "\\\\host\\share", "a,b\\", "a\\'b", "é", "", "a;b", "${", "range(1,3)", "http://h/p?a=1",
        "a\nb", -1e-5, True, [32, 64], ["a,b", "", "c\\", "d e"], [[1, 2], [None]], []]
    written = {"[1,2]": [1, 2], "[a, 'b,c']": ["a", "b,c"], "{a: 1}": {"a": 1}, "'a,b'": "a,b",
               "a\\,b": "a,b", "${base}": 7, "${base},x": "7,x", "null": None, "str(1)": "1"}
    got = through_hydra(ztune, hydra_python, way, [*unchanged, *written])
    assert got == [*unchanged, *written.values()]


def test_hydra_accepts_any_text(ztune, hydra_python):
    chance = random.Random(1)
    pieces = [*"a1 ,'\"\\[]{}():=&#é-."]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(150)]
    # Text with an unquoted & is never valid Hydra syntax, so it must come back unchanged.
    exact = ["&" + text for text in texts]
    assert through_hydra(ztune, hydra_python, "set", exact + texts)[:len(exact)] == exact
