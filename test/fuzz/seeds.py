"""Writes each fuzz target's seed corpus from the project's own examples and cases.

Usage: seeds.py FOLDER
"""

import json
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]

EXPRESSIONS = [
    "i * 2 + f ** -1 // 3 % big", "min(i, 2) if t and not n else round(f, 2)", "'a' + s == \"b\"",
    "1 < i <= 1e3", "--x=${{ i / 2 }} $${{ s }}"]

SEARCH = b"""\
job: {local: {command: run}}
parameters:
  o: {choices: [a, b], default: a}
  m: {type: float, low: 0, high: 1, when: {o: [b]}}
  n: {type: int, low: 1, high: 64, log: true}
constraints: [n % 3 == 0, m * n < 4]
enqueue: [{m: 0.5}, {o: a, n: 6}]
objective: {source: duration, direction: minimize}
"""


def seeds() -> dict[str, list[bytes]]:
    cases = ROOT / "test" / "cases"
    commands = json.loads((cases / "commands.json").read_text())
    commands += yaml.safe_load((cases / "more_commands.yaml").read_text())
    logs = [case["log"].encode() for case in json.loads((cases / "readings.json").read_text())]
    logs.append(b"v=1.5e-05 s\r\x1b[1mv=2,5\x1b[0m\nend m=3 4 s\n")
    scripts = [case["command"] for case in commands]
    return {
        "spec": [path.read_bytes() for pattern in ("specs/*.yaml", "examples/*/*.yaml")
                 for path in ROOT.glob(pattern)] + [SEARCH],
        "expression": [text.encode() for text in EXPRESSIONS],
        "shell": [(one if isinstance(one, str) else one[-1]).encode() for one in scripts],
        "log": [bytes([choice]) + log for log in logs for choice in range(4)]}


if __name__ == "__main__":
    for target, inputs in seeds().items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(content)
