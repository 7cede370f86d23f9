"""Runs each script of examples/pipelines in a fresh checkout, keeping only the cache."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from local_specs import local_spec
from ztune_cli import BINARY, ROOT, Ztune, wait_for

EXAMPLES = ROOT / "examples" / "pipelines"
# The third trial to start waits for as long as the file `hold` exists.
PROGRAM = """
echo $$ >> "$SHARED/started"
while [ -e "$SHARED/hold" ] && [ "$(wc -l < "$SHARED/started")" = 3 ]; do sleep 0.05; done
echo "value: $X"
"""


class Pipeline:
    def __init__(self, folder):
        self.shared = folder
        self.cache = folder / "cache"
        self.cache.mkdir()
        self.cancelled = False

    def run(self, command=PROGRAM, cancel=False, env=None, **keys):
        """Returns the job's exit status. `cancel` kills it while the third trial is held."""
        self.checkout = Path(tempfile.mkdtemp(dir=self.shared))
        self.ztune = Ztune(self.checkout, {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}", "SHARED": str(self.shared)})
        self.ztune.write("spec.yaml", local_spec(command, sampler="grid", **keys))
        self.cancel, self.cancelled = cancel, False
        return self.job(env or {})

    def shell(self, script, env):
        with subprocess.Popen(["sh", "-ec", script], cwd=self.checkout, start_new_session=True,
                              env={**self.ztune.env, **env}) as process:
            if self.cancel and "ztune run" in script:
                wait_for(lambda: len(self.started()) == 3)
                os.killpg(process.pid, signal.SIGKILL)
                self.cancelled = True
        return process.returncode

    def restore(self):
        shutil.copytree(self.cache, self.checkout, dirs_exist_ok=True)

    def save(self, patterns):
        shutil.rmtree(self.cache)
        self.cache.mkdir()
        for pattern in patterns:
            for name in glob.glob(pattern, root_dir=self.checkout):
                copy = shutil.copytree if (self.checkout / name).is_dir() else shutil.copy
                copy(self.checkout / name, self.cache / name)

    def started(self):
        file = self.shared / "started"
        return [int(pid) for pid in file.read_text().split()] if file.exists() else []

    def values(self):
        return [trial["value"] for trial in self.ztune.report()["trials"]]


class GitHub(Pipeline):
    def job(self, overrides):
        workflow = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())
        exported = self.ztune.write("exported", "")
        env = {**workflow["env"], **overrides, "KUBECONFIG": str(self.checkout / "kubeconfig"),
               "CONTENT": "", "GITHUB_ENV": str(exported), "GITHUB_STEP_SUMMARY": "report.md"}
        status = 0
        for step in workflow["jobs"]["tune"]["steps"]:
            conditions = {"success()": status == 0, "always()": True, "cancelled()": self.cancelled,
                          "steps.restore.outcome == 'success'": True}
            if not all(conditions[part] for part in step.get("if", "success()").split(" && ")):
                continue
            if "run" in step:
                env.update(line.split("=", 1) for line in exported.read_text().splitlines())
                ended = self.shell(step["run"], env)
                status = status or ended
            elif "cache/restore" in step["uses"]:
                restored = step["with"]
                self.restore()
            elif "cache/save" in step["uses"]:
                # GitHub finds a cache only by the same paths.
                assert step["with"]["path"] == restored["path"]
                assert step["with"]["key"].startswith(restored["restore-keys"])
                self.save(step["with"]["path"].split())
        return status


class GitLab(Pipeline):
    def job(self, overrides):
        job = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())["tune"]
        env = {**job["variables"], **overrides}
        self.restore()
        status = self.shell("\n".join(job["script"]), env)
        ending = "canceled" if self.cancelled else "failed" if status else "success"
        self.shell("\n".join(job["after_script"]), {**env, "CI_JOB_STATUS": ending})
        if status == 0 or job["cache"].get("when") == "always":
            self.save(job["cache"]["paths"])
        return status


@pytest.fixture(params=[GitHub, GitLab])
def pipeline(request, tmp_path):
    yield request.param(tmp_path)
    (tmp_path / "hold").unlink(missing_ok=True)


def test_a_second_run_resumes_a_study_that_missed_its_expectation(pipeline):
    assert pipeline.run(trials=1) == 3
    assert pipeline.run(trials=3) == 0
    assert pipeline.values() == [500, 1, 2] and len(pipeline.started()) == 3
    assert (pipeline.checkout / "outputs/s/trial_0.txt").read_text() == "value: 500\n"
    assert "500" in (pipeline.checkout / "report.md").read_text()
    assert "<html" in (pipeline.checkout / "report.html").read_text()
    assert len(ElementTree.parse(pipeline.checkout / "junit.xml").findall(".//testcase")) >= 3


def test_a_changed_job_never_passes_on_the_old_results(pipeline):
    assert pipeline.run(trials=2) == 0
    assert pipeline.run("echo value: 1$X", trials=2) == 2
    assert not list(pipeline.checkout.glob("report.*"))


def test_a_study_with_no_success_fails_with_its_reports(pipeline):
    assert pipeline.run("exit 9") == 1
    assert ElementTree.parse(pipeline.checkout / "junit.xml").findall(".//failure")


@pytest.mark.parametrize("cut, status", [({"cancel": True}, -signal.SIGKILL),
                                         ({"env": {"TIME_LIMIT": "2s"}}, 124)])
def test_an_interrupted_run_leaves_no_job_and_the_next_run_resumes(pipeline, cut, status):
    (pipeline.shared / "hold").touch()
    assert pipeline.run(trials=4, **cut) == status
    assert not any(Path(f"/proc/{pid}/cwd").exists() for pid in pipeline.started())
    (pipeline.shared / "hold").unlink()
    assert pipeline.run(trials=4) == 0
    assert pipeline.values() == [500, 1, 2, 3] and len(pipeline.started()) <= 5
