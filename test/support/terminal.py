"""Runs a shell in a real terminal, on a private tmux server."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from ztune_cli import BINARY, Ztune, wait_for


class Terminal:
    def __init__(self, ztune: Ztune) -> None:
        self.folder = ztune.folder
        self.env = {"PATH": f"{BINARY.parent}:{ztune.env['PATH']}", "HOME": str(self.folder),
                    "KUBECONFIG": ztune.env["KUBECONFIG"], "LANG": "C.UTF-8", "PS1": "$ "}

    def tmux(self, *words: str) -> str:
        # The socket's path is relative, since its length is limited.
        return subprocess.run(
            ["tmux", "-u", "-S", "./tmux.socket", "-f", "/dev/null", *words], cwd=self.folder,
            env=self.env, check=True, capture_output=True, encoding="utf-8").stdout

    def enter(self, line: str) -> None:
        self.tmux("send-keys", "-l", line + "\n")

    def press(self, key: str) -> None:
        self.tmux("send-keys", key)

    def text(self, *options: str) -> str:
        """Returns the screen and the scrollback, with wrapped lines joined."""
        rows = self.tmux("capture-pane", "-p", "-J", "-S", "-", *options).splitlines()
        return "\n".join(row.rstrip() for row in rows).rstrip()

    def shows(self, *parts: str) -> str:
        """Waits until the terminal shows all the parts, and returns its text."""
        try:
            return wait_for(lambda: text if all(map((text := self.text()).count, parts)) else "")
        except AssertionError:
            raise AssertionError(f"{parts} not in:\n{self.text()}") from None

    def has_default_modes(self) -> bool:
        return self.tmux("display", "-p", "#{cursor_flag} #{wrap_flag}") == "1 1\n"


@contextmanager
def open_terminal(ztune: Ztune, columns: int = 80, rows: int = 24) -> Iterator[Terminal]:
    terminal = Terminal(ztune)
    terminal.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows),
                  "env", "PS1=$ ", "bash", "--norc", "--noprofile")
    try:
        terminal.shows("$")
        yield terminal
    finally:
        terminal.tmux("kill-server")
