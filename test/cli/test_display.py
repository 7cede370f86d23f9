"""Tests the live display in a real terminal, and the output of -v and -q."""

import os
import pty
import re
import signal
import ssl
import subprocess
import sys

import pytest

from fake_kubernetes import JOBS, FakeKubernetes, Fault
from fake_studies import SPEC
from gated import GATED, starts
from local_specs import local_spec
from terminal import open_terminal
from ztune_cli import BINARY, wait_for

# Trials 0 and 1 give 80 and 60. The others give a reading, and wait until the file `go` exists.
BLOCKING = """n=${{ trial.number }}; echo "value: $((80 - 20 * n))"
[ $n -lt 2 ] || { echo "value: 7$n.5"; until [ -e go ]; do sleep 0.1; done; }"""
WIDE_TEXT = "\x1b[2J学習率" + "がとても長い" * 8
RUN = "ztune run spec.yaml >report; echo exit $?"

PROMPTING = """
import json, sys
print("Code: ", end="", file=sys.stderr, flush=True)
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential",
                  "status": {"token": sys.stdin.readline().strip() or "secret-1"}}))
"""


@pytest.fixture(autouse=True)
def no_job_is_left(ztune):
    yield
    if list(ztune.folder.glob(".ztune-jobs/*")):
        ztune.run("stop")


@pytest.fixture
def server(ztune):
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1",
         "-keyout", "key", "-out", "crt"], cwd=ztune.folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(ztune.folder / "crt", ztune.folder / "key")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": sys.executable,
              "args": ["-c", PROMPTING, "secret-2"], "env": [{"name": "KEY", "value": "secret-3"}]}
    with FakeKubernetes(tls).serving() as fake:
        ztune.write("spec.yaml", SPEC)
        ztune.write("config", fake.kubeconfig({"exec": plugin}, **{"certificate-authority": "crt"}))
        yield fake


def write_blocking_spec(ztune, trials=4, parallel=2, **keys):
    spec = local_spec(BLOCKING, trials=trials, parallel=parallel, timeout=60,
                      sampler="random", **keys)
    spec["parameters"]["y"] = {"type": "categorical", "choices": [WIDE_TEXT], "default": WIDE_TEXT}
    spec["patch"]["env"]["Y"] = "${{ y }}"
    ztune.write("spec.yaml", spec)


def count_frames(text):
    return len(re.findall(r"^[█░]+  ", text, re.MULTILINE))


def assert_only_plain_lines(text, trials=4):
    assert not count_frames(text) and "running " not in text.replace("running jobs", ""), text
    assert "% better" not in text and "study s:" in text, text
    assert sorted(re.findall(r"^trial (\d+): ", text, re.MULTILINE)) == list("0123")[:trials], text


@pytest.mark.parametrize("columns, label", [(80, "  trial "), (40, "#")])
def test_a_study_is_shown_live_and_leaves_only_its_plain_lines(ztune, columns, label):
    write_blocking_spec(ztune)
    with open_terminal(ztune, columns) as terminal:
        terminal.enter(RUN)
        bar, best, *rows = terminal.shows("2/4", "72.5", "73.5").splitlines()[-4:]
        assert re.fullmatch(r"█+░+  2/4 trials  about \d+s left", bar)
        assert best.startswith("best 60 (trial 1), 25.0% better")
        for number, row in zip((2, 3), rows):
            assert re.fullmatch(rf"{label}{number}  running \d+s +7{number}\.5  x=\d+ y=.*…", row)
        assert columns < 80 or "y=\\x1b[2J学習率" in rows[0]
        assert "\x1b[32m█" in terminal.text("-e")
        ztune.write("go", "")
        assert_only_plain_lines(terminal.shows("finished: all 4 trials ran\nexit 0"))
        assert terminal.has_default_modes()
    assert "\x1b" not in (ztune.folder / "report").read_text()


def test_more_trials_than_rows_are_counted(ztune):
    write_blocking_spec(ztune, trials=22, parallel=20)
    with open_terminal(ztune, 80, 12) as terminal:
        terminal.enter(RUN)
        text = terminal.shows("2/22", "\n  and 17 running")
        assert count_frames(text) == 1 and count_frames(text.splitlines()[-6]) == 1


def test_the_display_survives_a_resize_and_the_enter_key(ztune):
    write_blocking_spec(ztune)
    with open_terminal(ztune) as terminal:
        terminal.enter("seq 30; " + RUN)
        terminal.shows("trial 3  running")
        terminal.tmux("resize-window", "-x", "40")
        assert count_frames(terminal.shows("#3  running")) == 1
        terminal.tmux("resize-window", "-x", "100", "-y", "15")
        assert count_frames(terminal.shows("trial 3  running")) == 1
        terminal.press("Enter")
        ztune.write("go", "")
        assert_only_plain_lines(terminal.shows("exit 0"))


def test_the_display_is_cleared_on_ctrl_z_in_the_background_and_on_ctrl_c(ztune):
    write_blocking_spec(ztune)
    with open_terminal(ztune) as terminal:
        terminal.enter("ztune run spec.yaml")
        terminal.shows("2/4")
        terminal.press("C-z")
        assert_only_plain_lines(terminal.shows("Stopped"), trials=2)
        terminal.enter("bg; sleep 0.3; echo in the $((1 + 1))nd row")
        assert_only_plain_lines(terminal.shows("in the 2nd row"), trials=2)
        terminal.enter("fg")
        terminal.shows("2/4", "in the 2nd row")
        terminal.press("C-c")
        assert_only_plain_lines(terminal.shows("\nInterrupted.", "ztune stop"), trials=2)
        assert terminal.has_default_modes()


def test_a_kill_leaves_the_terminal_usable(ztune):
    write_blocking_spec(ztune)
    with open_terminal(ztune) as terminal:
        terminal.enter("sh -c 'echo $$ >pid; exec ztune run spec.yaml'")
        terminal.shows("72.5", "73.5")
        os.kill(int((ztune.folder / "pid").read_text()), signal.SIGKILL)
        assert terminal.shows("Killed\n$").endswith("…\nKilled\n$")
        assert terminal.has_default_modes()


def test_a_plugins_prompt_and_an_error_are_not_drawn_over(ztune, server):
    server.running = True
    with open_terminal(ztune) as terminal:
        terminal.enter(RUN)
        terminal.shows("Code:")
        terminal.enter("one")
        terminal.shows("trial 0  queued", "has not started")
        server.accepts = lambda token: token == "two"
        wait_for(lambda: terminal.text().count("Code:") == 2)
        assert not count_frames(terminal.text())
        terminal.enter("two")
        terminal.shows("\nCode: two\n░", "trial 0  queued")
        server.faults.append(Fault("GET", "", 403, 'User "u" cannot list', times=1000))
        assert_only_plain_lines(terminal.shows("\nerror: ", "exit 4"), trials=0)


def bytes_on_a_terminal(ztune, *args, **env):
    """Runs a study of two trials with stderr on a terminal, and returns the bytes written."""
    ztune.write("spec.yaml", local_spec(GATED, trials=2, timeout=60))
    ours, theirs = pty.openpty()
    env = {"PATH": ztune.env["PATH"], "TERM": "xterm", "LANG": "C.UTF-8", **env}
    with subprocess.Popen([BINARY, "run", "spec.yaml", *args], cwd=ztune.folder, env=env,
                          stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        seen = b""
        while b"trial 0: " not in seen:
            seen += os.read(ours, 4096)
        ztune.write("go", "")
        while b"finished" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    return seen


@pytest.mark.parametrize("env", [{"TERM": "dumb"}, {"CI": "true"}])
def test_a_dumb_terminal_and_ci_get_plain_lines(ztune, env):
    seen = bytes_on_a_terminal(ztune, **env)
    assert b"\x1b" not in seen and len(seen.splitlines()) == 4


def test_no_color_and_an_ascii_locale_are_respected(ztune):
    seen = bytes_on_a_terminal(ztune, NO_COLOR="1", LC_ALL="C")
    assert b"#-" in seen and seen.isascii() and not re.search(rb"\x1b\[[\d;]*m", seen)


def test_verbose_shows_each_request_and_no_secret(ztune, server):
    server.faults.append(Fault("POST", JOBS, 503))
    errors = ztune.run("run", "-v", "spec.yaml").stderr
    assert server.requests[0].headers["Authorization"] == "Bearer secret-1"
    assert "secret-" not in errors and "Bearer" not in errors
    assert f"starting the credential plugin {sys.executable}\n" in errors
    shown = re.findall(rf"(\w+) {server.url}(\S+) (\d+|closed) \(\d+ ms\)$", errors, re.MULTILINE)
    assert [status for method, _, status in shown if method == "POST"] == ["503", "201", "201"]
    assert ("GET", f"{JOBS}/base", "200") in shown


def test_verbose_keeps_a_proxys_password_out_of_a_failure(ztune, server):
    ztune.write("config", server.kubeconfig({"token": "t"}, server="https://api.test"))
    ztune.env = {key: value for key, value in ztune.env.items() if "proxy" not in key.lower()}
    ztune.env["HTTPS_PROXY"] = f"htp://me:secret-1@127.0.0.1:{server.server_port}"
    errors = ztune.run("run", "-v", "spec.yaml", expect=4).stderr
    assert re.search(r"^GET https://api.test/\S+ failed: ", errors, re.MULTILINE)
    assert "secret-" not in errors


def test_verbose_names_local_jobs_and_hooks_without_their_arguments(ztune):
    ztune.write("spec.yaml", local_spec(
        "true secret-1", patch={"env": {"KEY": "secret-2"}, "exec": [
            sys.executable, "-c", "import json, sys; print(json.dumps(json.load(sys.stdin)['job']))"
        ]}, objective={"exec": ["sh", "-c", "echo 1", "secret-3"], "direction": "minimize"}))
    errors = ztune.run("-v", "run", "spec.yaml").stderr
    assert re.findall("trial 0: starting (.*)", errors) == [
        f"patch.exec, {sys.executable}", f"the local job {ztune.report()['trials'][0]['job']}",
        "objective.exec, sh"]
    assert "secret-" not in errors


def test_quiet_prints_only_warnings_the_result_and_how_to_resume(ztune):
    ztune.write("spec.yaml", local_spec(GATED, trials=2, timeout=60, sampler="grid"))
    with ztune.start("run", "-q", "spec.yaml") as process:
        wait_for(lambda: len(starts(ztune)) == 2)
        process.send_signal(signal.SIGINT)
        warning, resume, stop = process.communicate()[1].splitlines()
    assert warning.startswith("warning: the grid has more points")
    assert resume.endswith("ztune resume --db study.db --study s") and "ztune stop" in stop
    ztune.write("go", "")
    done = ztune.run("resume", "-q")
    assert done.stderr == warning + "\n" and "Best: " in done.stdout
