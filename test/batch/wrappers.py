"""A folder of wrapper commands for PATH, which record each call and can inject faults."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WRAPPER = """#!/bin/bash
here=${{0%/*}} name=${{0##*/}}
echo "$EPOCHREALTIME $name ${{*//$'\\n'/ }}" >>"$here/calls"
real() {{ {real} "$@"; }}
first() {{ mkdir "$here/$name.first" 2>/dev/null; }}
[[ ! -e $here/$name.hook ]] || source "$here/$name.hook"
exec {real} "$@"
"""


@dataclass(frozen=True)
class Call:
    time: float
    command: str
    words: list[str]


class Wrappers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        (folder / "calls").touch()

    def add(self, command: str, real: Sequence[str]) -> None:
        (self.folder / command).write_text(WRAPPER.format(real=shlex.join(real)))
        (self.folder / command).chmod(0o755)

    def intercept(self, command: str, hook: str) -> None:
        """Runs some bash before the command.

        In that code, `real "$@"` runs the command, `first` succeeds only once, and `$here` is the
        folder of wrappers.
        """
        (self.folder / "hook").write_text(hook)
        (self.folder / "hook").rename(self.folder / f"{command}.hook")

    def calls(self, *commands: str) -> list[Call]:
        rows = [line.split() for line in (self.folder / "calls").read_text().split("\n")[:-1]]
        return [Call(float(time.replace(",", ".")), command, words)
                for time, command, *words in rows if command in commands]
