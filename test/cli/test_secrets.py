"""The job's secrets appear in no message or report, and in no file that others can read."""

import subprocess

from fake_kubernetes import FakeKubernetes, Fault
from fake_studies import SPEC
from local_specs import local_spec
from ztune_cli import Ztune

FORMATS = ("text", "markdown", "junit", "csv", "json", "html", "swf")
# Only UNSEEN, which ztune is never given, can be recognised as a secret by its format.
IN_SPEC, IN_PATCH, IN_COMMAND, IN_URL, IN_SCRIPT, INHERITED = (
    f"{letter}7Qx41LmN" for letter in "abcdef")
UNSEEN = "hf_" + "7Qx41LmN" * 4
TRAIN = f"""export DB_PASSWORD={IN_SCRIPT}
all="$HF_TOKEN $WANDB_API_KEY $2 ${{DB##*:}} $DB_PASSWORD $MY_SECRET $(cat mounted)"
echo "settings: $all"
case $X in
1) echo "$all" >seen; echo "value: 1" ;;
2) echo "denied $all with $TOKENIZERS_PARALLELISM $MAX_TOKENS"; exit 1 ;;
3) printf '%0154d %s\\n' 0 "$MY_SECRET"; exit 1 ;;
4) echo "value of $all" ;;
esac
"""


def assert_masked(text):
    assert "7Qx4" not in text


def test_no_secret_is_shown_and_the_best_job_still_has_them(ztune):
    ztune.write("train.sh", TRAIN)
    ztune.write("mounted", UNSEEN)
    ztune.write("conf.yaml", f"x: ${{{{ x }}}}\npassword: {IN_SPEC}\n")
    spec = local_spec(
        "", trials=4, parallel=4, sampler="grid",
        job={"local": {"command": f"sh train.sh --api-key {IN_COMMAND}", "env": {
            "HF_TOKEN": IN_SPEC, "WANDB_API_KEY": "old", "DB": f"postgres://me:{IN_URL}@db",
            "TOKENIZERS_PARALLELISM": "false", "MAX_TOKENS": "2048"}}},
        parameters={"x": {"type": "categorical", "choices": [1, 2, 3, 4], "default": 1}},
        patch={"files": {"conf": "conf.yaml"}, "env": {
            "X": "${{ x }}", "WANDB_API_KEY": IN_PATCH, "CONF": "${{ files.conf }}"}})
    ztune.write("spec.yaml", spec)
    with_variable = Ztune(ztune.folder, {"MY_SECRET": INHERITED})
    done = with_variable.run("run", "spec.yaml", "-v")
    assert_masked(done.stdout + done.stderr)
    assert "denied *** *** *** ***@db *** *** *** with false 2048" in done.stderr

    # From here on, neither ztune's environment nor the script contains a secret.
    script = ztune.write("train.sh", "")
    for form in FORMATS:
        report = ztune.run("report", "--format", form).stdout
        assert_masked(report)
        assert form == "swf" or "with false 2048" in report
        assert form != "html" or "settings: *** *** *** ***@db *** *** ***" in report
    done = ztune.run("rescore", "spec.yaml")
    assert_masked(done.stdout + done.stderr)
    assert "value of ***" in done.stdout
    script.write_text(TRAIN)
    ztune.write("old.log", f"value of {IN_SPEC} {IN_PATCH} {IN_COMMAND} {INHERITED} {UNSEEN}\n")
    done = with_variable.run("check", "spec.yaml", "--log", "old.log", expect=2)
    assert_masked(done.stdout + done.stderr)
    assert "value of *** *** *** *** ***" in done.stderr

    ztune.write("best.sh", "longer than the command\n" * 100).chmod(0o644)
    ztune.run("best", "--format", "command", "-o", "best.sh")
    ztune.run("best", "-o", "best.yaml")
    # `best` leaves out the rules that tune nothing.
    seen = (ztune.folder / "seen").read_text().replace(IN_PATCH, "old")
    ztune.write("seen", "")
    subprocess.run(["sh", "best.sh"], cwd=ztune.folder, env=with_variable.env, check=True,
                   capture_output=True)
    assert (ztune.folder / "seen").read_text() == seen
    inputs = ("train.sh", "mounted", "conf.yaml", "spec.yaml", "old.log", "seen")
    private = [path for path in ztune.folder.rglob("*")
               if path.is_file() and b"7Qx4" in path.read_bytes()
               and str(path.relative_to(ztune.folder)) not in inputs]
    assert {"study.db", "best.sh", "best.yaml", "conf.yaml", "trial_0.txt"} <= {
        path.name for path in private}
    assert [path for path in private if path.stat().st_mode & 0o077] == []
    assert INHERITED.encode() not in (ztune.folder / "study.db").read_bytes()


def test_a_running_jobs_files_are_private_and_a_hooks_errors_are_masked(ztune):
    hook = ["sh", "-c", 'echo "no $MY_SECRET" >&2; exit 1']
    ztune.env["MY_SECRET"] = INHERITED
    ztune.write("spec.yaml", local_spec(
        f"echo $X --token {IN_COMMAND}; sleep 0.2; cp -a .ztune-jobs copy",
        objective={"exec": hook, "direction": "minimize"}))
    done = ztune.run("run", "spec.yaml", expect=None)
    assert_masked(done.stdout + done.stderr)
    assert "its stderr: no ***" in done.stderr
    modes = [path.stat().st_mode & 0o077 for path in ztune.folder.glob("copy/**/*")
             if path.is_file() and b"7Qx4" in path.read_bytes()]
    assert modes == [0, 0]  # The job's definition and its log.


def test_the_secrets_of_a_hook_and_of_a_config_file_are_masked(ztune):
    ztune.write("conf.yaml", "password: correcthorse\n")
    ztune.write("train.sh", 'echo "refused $DB_PASSWORD $(cut -d: -f2 "$2")"; exit 1')
    ztune.write("hook.sh", """sed "s/\\"X\\"/\\"DB_PASSWORD\\": \\"Zq8k$((6 * 7))fjLmPx\\", &/" """)
    ztune.write("spec.yaml", local_spec(
        "sh train.sh --config conf.yaml",
        patch={"env": {"X": "${{ x }}"}, "exec": ["sh", "hook.sh"]}))
    shown = ztune.run("run", "spec.yaml", expect=1).stderr
    assert "Zq8k42fjLmPx  correcthorse" in (ztune.folder / "outputs/s/trial_0.txt").read_text()
    shown += ztune.run("report", "--format", "html").stdout
    assert "refused ***" in shown and "Zq8k42" not in shown and "correcthorse" not in shown


def test_a_manifests_secrets_are_masked_and_best_does_not_overwrite_it(ztune):
    container = {"name": "main", "command": ["train"],
                 "env": [{"name": "WANDB_API_KEY", "value": IN_SPEC}]}
    ztune.write("job.yaml", {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "base"},
                             "spec": {"template": {"spec": {"containers": [container]}}}})
    ztune.write("spec.yaml", {
        **SPEC, "job": {"kubernetes": {"file": "job.yaml", "kubeconfig": "config"}}})
    with FakeKubernetes().serving() as server:
        ztune.write("config", server.kubeconfig())
        server.faults.append(Fault("POST", "/jobs", 422, f"the webhook dislikes {IN_SPEC}"))
        done = ztune.run("run", "spec.yaml", expect=None)
    shown = done.stdout + done.stderr + ztune.run("report", "--format", "json").stdout
    assert_masked(shown)
    assert "the webhook dislikes ***" in shown
    assert "would overwrite the base job" in ztune.run("best", "-o", "job.yaml", expect=2).stderr
