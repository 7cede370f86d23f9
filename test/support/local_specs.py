"""Builds and runs small local specs for tests."""

from typing import Any

from ztune_cli import Ztune


def local_spec(command: str | list[str], **keys: Any) -> dict[str, Any]:
    """Returns a spec for `command`, which gets its parameter x as $X and prints 'value: N'.

    The study runs one job for each trial. Pass `confirm=None` to get ztune's default instead.
    """
    return {
        "name": "s",
        "job": {"local": {"command": command}},
        "parameters": {"x": {"type": "int", "low": 1, "high": 1000, "default": 500}},
        "patch": {"env": {"X": "${{ x }}"}},
        "objective": {"regex": "value: {number}", "direction": "minimize"},
        "trials": 1,
        "confirm": 0,
        **keys,
    }


def run_study(ztune: Ztune, spec: dict[str, Any] | str | bytes, expect: int | None = 0) -> Any:
    """Runs the spec. Returns its JSON report, with what `run` printed as `stderr` and `stdout`."""
    ztune.write("spec.yaml", spec)
    done = ztune.run("run", "spec.yaml", expect=expect)
    return {**ztune.report(), "stderr": done.stderr, "stdout": done.stdout}


def refusal(ztune: Ztune, spec: dict[str, Any] | str) -> str:
    """Asserts that the spec is refused before any job runs, and returns the error message."""
    ztune.write("spec.yaml", spec)
    done = ztune.run("run", "spec.yaml", expect=2)
    assert done.stdout == ""
    assert not list(ztune.folder.glob("outputs/*/*"))
    return done.stderr
