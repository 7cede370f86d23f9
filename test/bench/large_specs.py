"""Measures how ztune's own time grows with a spec's parameters, choices and constraints."""

import argparse
import json
import os
import random
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Spec = dict[str, Any]
TRIALS = 12


def local(command: str, count: int, **keys: Any) -> Spec:
    return {"job": {"local": {"command": command}},
            "parameters": {f"p{i}": list("abcd") for i in range(count)},
            "objective": {"regex": "loss: {number}", "direction": "minimize"}, **keys}


def rules(key: str, count: int, prefix: str = "") -> dict[str, str]:
    return {key.format(i): f"{prefix}${{{{ p{i} }}}}" for i in range(count)}


def each(text: str, count: int) -> str:
    return "".join(text.replace("#", str(i)) for i in range(count))


def fields(count: int) -> Spec:
    """`check` validates this spec and then fails, because it has no credentials."""
    return local("", count, job={"vertex": {"file": "job.json", "project": "p", "region": "r-1"}},
                 patch={"fields": {f"/jobSpec/workerPoolSpecs/0/containerSpec/args/{i}":
                                   f"--p{i}=${{{{ p{i} }}}}" for i in range(count)}})


def constrained(count: int, tight: bool) -> Spec:
    """The tight constraints keep all the parameters within 0.3 of each other."""
    chance = random.Random(1)
    spec = local('echo "loss: $P0"', 0, patch={"env": rules("P{}", 8)}, trials=TRIALS, confirm=0,
                 seed=1)
    spec["parameters"] = {f"p{i}": {"type": "float", "low": 0, "high": 1} for i in range(8)}
    spec["constraints"] = [
        "p{} - p{} < {:.4f}".format(
            *chance.sample(range(8), 2), chance.uniform(*(0.25, 0.5) if tight else (0.9, 2)))
        for _ in range(count)]
    return spec


# Each has its command, its larger size, and the spec of a given size.
CASES: dict[str, tuple[str, int, Callable[[int], Spec]]] = {
    "patch.env": ("check", 200, lambda n: local(
        "python3 train.py", n, patch={"env": rules("P{}", n)})),
    "patch.env, exported by the script": ("check", 60, lambda n: local(
        each("export P#=1; ", n) + "python3 train.py", n, patch={"env": rules("P{}", n, "x")})),
    "patch.command.set": ("check", 200, lambda n: local(
        "python3 train.py" + each(" --p# a", n), n,
        patch={"command": {"set": rules("--p{}", n)}})),
    "templates": ("check", 200, lambda n: local(
        "python3 train.py" + each(" --p# ${{ p# }}", n), n)),
    "patch.fields": ("check", 200, fields),
    "choices": ("check", 40_000, lambda n: local(
        "python3 train.py", 0, parameters={"p0": [f"c{i}" for i in range(n)]},
        patch={"env": rules("P{}", 1)})),
    "loose constraints": ("run", 1000, lambda n: constrained(n, tight=False)),
    "tight constraints": ("run", 1000, lambda n: constrained(n, tight=True)),
}


def cpu_seconds(ztune: str, command: str, spec: Spec) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        Path(folder, "train.py").touch()
        Path(folder, "job.json").write_text(json.dumps({"workerPoolSpecs": [
            {"containerSpec": {"command": ["python3", "train.py"],
                               "args": ["a"] * len(spec["parameters"])}}]}))
        is_local = "local" in spec["job"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        done = subprocess.run([ztune, command, "spec.yaml"], cwd=folder, capture_output=True,
                              text=True, env=None if is_local else {"PATH": folder})
        assert done.returncode == 0 or "no credentials" in done.stdout + done.stderr, done.stderr
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", help="another build of ztune to time beside this one")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each size")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    options = parser.parse_args()
    own = os.environ.get("ZTUNE", str(Path(__file__).parents[2] / "build" / "ztune"))
    for name in options.cases:
        command, size, make = CASES[name]
        size = int(size * options.scale)
        line = f"{name:36}{size:6}"
        for ztune in filter(None, (own, options.other)):
            half, whole = (cpu_seconds(os.path.abspath(ztune), command, make(n))
                           for n in (size // 2, size))
            line += f"   {whole:6.2f} s, {whole / half:4.1f} times that of half the size"
        print(line, flush=True)


if __name__ == "__main__":
    main()
