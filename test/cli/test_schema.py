"""The JSON Schema for editors agrees with ztune's parser."""

import copy
import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

from ztune_cli import ROOT

SCHEMA = json.loads((ROOT / "specs" / "ztune.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
SHIPPED = sorted(ROOT.glob("specs/*.yaml"))
EXAMPLES = sorted(path for path in ROOT.glob("examples/**/*.yaml")
                  if re.search("^objective:", path.read_text(), re.MULTILINE))

# These names resemble no key or value, so ztune's error lists all the valid ones.
UNKNOWN, NAME, LAST = "zzzzzzzzzzzz", "yyyyyyyyyyyy", "qqqqqqqqqqqq"

BASE = {
    "job": {"kubernetes": {"name": "base"}},
    "parameters": {"x": {"type": "int", "low": 1, "high": 8}},
    "constraints": ["x > 0"],
    "patch": {"env": {"X": "${{ x }}"}},
    "objective": {"regex": "v={number}", "value": "reading + x", "direction": "minimize"},
}
# These are the keys that a section needs before the parser reads its other keys. NAME stands for a
# name that the user chooses.
REQUIRED_KEYS = {
    **{("job", service): {"name": "a"} for service in ("vertex", "azureml", "sagemaker")},
    ("job", "local"): {"command": "train"},
    ("job", "kubernetes"): {"name": "base"},
    ("job", "slurm"): {"script": "job.sh"},
    ("job", "pbs"): {"script": "job.sh"},
    ("parameters", NAME): {"type": "float", "low": 1, "high": 1000},
    ("metrics", NAME): {"regex": "m={number}"},
    ("stop_early",): {"rule": "none"},
}


class Yaml12(yaml.SafeLoader):
    """Reads scalars as editors do. In PyYAML's YAML 1.1, `1e-5` is text and `no` is false."""

    yaml_implicit_resolvers = {}


for tag, pattern in [("null", "~|null|"), ("bool", "true|false"), ("merge", "<<"),
                     ("int", "[-+]?[0-9]+"),
                     ("float", r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")]:
    Yaml12.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"({pattern})$"), None)


def spec_errors(ztune, spec):
    """Returns the parser's errors. An extra unknown key keeps even a valid spec from running."""
    if not isinstance(spec, str):
        spec = "".join(f"{key}: {json.dumps(value)}\n" for key, value in spec.items())
    ztune.write("spec.yaml", f"{spec}\n{LAST}: 1\n")
    lines = ztune.run("run", "spec.yaml", expect=2).stderr.splitlines()
    assert any(LAST in line for line in lines), lines
    return [line for line in lines if LAST not in line and "nothing uses" not in line]


def spec_with(path, value):
    """Returns the base spec with `value` at `path`."""
    spec = section = copy.deepcopy(BASE)
    if path[0] == "job":
        spec["job"] = {}
    for depth, key in enumerate(path[:-1], 1):
        section = section.setdefault(key, dict(REQUIRED_KEYS.get(path[:depth], {})))
    section[path[-1]] = value
    return spec


def offered(lines, complaint):
    for line in lines:
        if found := re.search(f"{complaint}.*; use one of: (.*)", line):
            return set(found[1].split(", "))
    return set()


def parser_vocabulary(ztune, path):
    """Yields (path, "key" or "word", text) for each key and enum value at or below `path`."""
    lines = spec_errors(ztune, spec_with(path, {UNKNOWN: {NAME: 1}}) if path else {UNKNOWN: 1})
    if path:
        for word in offered(spec_errors(ztune, spec_with(path, UNKNOWN)), "is not known"):
            yield path, "word", word
    if offered(lines, f"unknown key '{NAME}'"):
        path, keys = (*path, NAME), offered(lines, f"unknown key '{NAME}'")
    else:
        keys = offered(lines, f"unknown key '{UNKNOWN}'")
    for key in keys:
        yield path, "key", key
        yield from parser_vocabulary(ztune, (*path, key))


def forms(node):
    """Yields the node and its subschemas from $ref, allOf, anyOf and items, recursively."""
    if not isinstance(node, dict):
        return
    yield node
    if "$ref" in node:
        yield from forms(SCHEMA["definitions"][node["$ref"].removeprefix("#/definitions/")])
    for part in [*node.get("allOf", []), *node.get("anyOf", []), node.get("items")]:
        yield from forms(part)


def schema_locations(node=SCHEMA, path=()):
    """Yields (path, subschema) for every subschema at every location in a spec."""
    for form in forms(node):
        yield path, form
        if form.get("additionalProperties") is False:
            for key, child in form["properties"].items():
                yield from schema_locations(child, (*path, key))
        else:
            yield from schema_locations(form.get("additionalProperties"), (*path, NAME))


LOCATIONS = list(schema_locations())
KEYS = sorted({path for path, _ in LOCATIONS if path and path[-1] != NAME})


def test_the_schema_is_draft_7_and_describes_each_key():
    Draft7Validator.check_schema(SCHEMA)
    described = {path for path, form in LOCATIONS if form.get("description")}
    assert [path for path in KEYS if path not in described] == []


def test_the_schema_has_exactly_the_keys_and_enum_values_of_the_parser(ztune):
    in_schema = {(path[:-1], "key", path[-1]) for path in KEYS}
    in_schema |= {(path, "word", word) for path, form in LOCATIONS
                  for word in form.get("enum", []) if word is not None}
    assert set(parser_vocabulary(ztune, ())) == in_schema


def test_the_schema_suggests_each_kind_of_job(ztune):
    ztune.write("spec.yaml", spec_with(("job", "kubernetes", "kind"), UNKNOWN))
    lines = ztune.run("run", "spec.yaml", expect=2).stderr.splitlines()
    suggested = SCHEMA["definitions"]["kubernetes"]["properties"]["kind"]["examples"]
    assert offered(lines, "is not known") == set(suggested)


def test_the_schema_refuses_no_kind_of_value_that_the_parser_takes(ztune):
    specs = [(path, value, spec_with(path, value))
             for path in KEYS for value in [None, 2, "2", "2s", [], {}]]
    assert [(path, value) for path, value, spec in specs
            if not VALIDATOR.is_valid(spec) and not spec_errors(ztune, spec)] == []


def test_the_bounds_and_defaults_hold_for_the_parser(ztune):
    cases = []
    for path, form in LOCATIONS:
        cases += [(path, form[key], True)
                  for key in ("minimum", "maximum", "default") if key in form]
        cases += [(path, form[key] + beyond, False) for key, beyond
                  in [("minimum", -1), ("maximum", 1), ("exclusiveMinimum", 0)] if key in form]
    assert cases
    assert [(path, value) for path, value, valid in cases
            if valid == bool(spec_errors(ztune, spec_with(path, value)))] == []


@pytest.mark.parametrize("path", SHIPPED + EXAMPLES, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_shipped_spec_is_valid(ztune, path):
    text = path.read_text()
    VALIDATOR.validate(yaml.load(text, Yaml12))
    assert spec_errors(ztune, text) == []
    if path in SHIPPED:
        assert text.startswith("# yaml-language-server: $schema=ztune.schema.json\n")


# Each line replaces the section of the base spec that has the same key.
VALID = """
name: 2024
job: {local: {command: [python3, train.py, 3], env: {A: 1, B: null}, gpus: [0, '1,2', [3, 4]]}}
job: {local: {command: train}, kubernetes: null}
job: {kubernetes: {file: job.yaml, name: null, kind: pytorchjobs, replicas: Worker, logs: last}}
parameters: {x: [1, 2], opt.name: [no, on, null, 3.10, true]}
parameters: {x: {type: float, low: 1e-5, high: 1E+1, log: true, default: '1e-3'}}
parameters: {x: {type: int, low: '1', high: 1e3, step: 1, log: 'false'}}
parameters: {x: {type: bool}, y: {choices: [a, null], default: null, when: {x: true}}}
parameters: {x: &range {type: int, low: 1, high: 8}, y: {<<: *range, high: 16, when: {x: [1, 2]}}}
parameters: {x: [1], k: {choices: [[1, 2], [3]], default: [3]}}
confirm: auto
confirm: 3
constraints: x < 5
enqueue: {x: 2}
enqueue: [{x: 2}, {x: 3}]
warm_start: {db: old.db}
warm_start: [{db: old.db, study: a}, {study: 7}]
patch: {command: {set: {--x: '${{ x }}', --betas: [0.9, 0.99], a.b: null}, remove: --y}}
patch: {command: [{program: a.py, append: -v}, {launcher: {--nproc_per_node: 2}}], env: null}
patch: {fields: {/spec/a: {b: [1, '${{ x }}']}}, files: {ds: ds.json}, exec: [python3, hook.py]}
objective: {source: duration, direction: minimize}
objective: {exec: ./score, direction: maximize, regex: null}
objective: {value: x, direction: maximize}
objective: {regex: 'v={number}', direction: maximize, take: harmonic_mean, skip: 1, stop_after: 9}
objective: {regex: 'v={number}', direction: minimize, name: step time, unit: ms, min_readings: 3}
metrics: {memory: {regex: 'm={number}', multiline: true, min: -1e-3, max: '80'}}
timeout: 90
timeout: 1.5h
timeout: 1d 2h30m5s
stop_early: asha
stop_early: {rule: asha, start: 5, factor: 2}
budget: {time: 2d, gpu_hours: 0.5, target: -1, patience: 10}
""".strip().splitlines()

INVALID = """
trails: 20
name: a/b
job: {}
job: {local: {}}
job: {local: {command: []}}
job: {local: {command: train, gpus: 2}}
job: {local: {command: train}, kubernetes: {name: base}}
job: {kubernetes: {namespace: research}}
job: {kubernetes: {name: base, file: job.yaml}}
job: {kubernetes: {name: base, logs: all}}
parameters: {}
parameters: {x: 3}
parameters: {x: []}
parameters: {x: [{a: 1}]}
parameters: {x: [1], batch-size: [1]}
parameters: {x: {low: 1, high: 8}}
parameters: {x: {type: integer, low: 1, high: 8}}
parameters: {x: {type: float, low: 1}}
parameters: {x: {type: float, low: small, high: 8}}
parameters: {x: {type: float, low: 1, high: 8, log: yes}}
parameters: {x: {type: int, low: 1, high: 8, choices: [1]}}
parameters: {x: {type: bool, choices: [true]}}
parameters: {x: {type: categorical}}
parameters: {x: {choices: [1, 2], log: true}}
constraints: {x: 5}
enqueue: [3]
warm_start: old.db
patch: {env: [X=1]}
patch: {env: {1X: 1}}
patch: {command: train}
patch: {command: {--x: 1}}
patch: {command: {set: {--x=1: 1}}}
patch: {command: {set: {--x: {x: null}}}}
patch: {fields: {spec.a: 1}}
patch: {files: {ds: null}}
objective: {regex: 'v={number}'}
objective: {direction: minimize}
objective: {regex: 'v={number}', direction: lower}
objective: {regex: 'v={number}', direction: minimize, take: average}
metrics: {memory: 'm={number}'}
metrics: {memory: {max: 80}}
trials: 1.5
trials: many
confirm: always
timeout: 1:30
timeout: 30m1h
timeout: 10 minutes
stop_early: true
stop_early: {start: 5}
budget: 100
""".strip().splitlines()


@pytest.mark.parametrize("line", VALID + INVALID)
def test_the_schema_and_the_parser_agree(ztune, line):
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in BASE.items()
                   if not line.startswith(f"{key}:")) + line
    verdicts = {"schema": VALIDATOR.is_valid(yaml.load(text, Yaml12)),
                "parser": not spec_errors(ztune, text)}
    assert verdicts == dict.fromkeys(verdicts, line in VALID)
