"""The back ends that are managed training services. Each is a fake on loopback."""

import json
import re
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import contract
import fake_azureml
import fake_sagemaker
import fake_vertex
import signature
from backends import Backend
from fake_cloud import FakeCloud
from fake_cloud_jobs import Job
from fake_cloud_login import COMMANDS, MARK
from wrappers import Wrappers
from ztune_cli import Ztune

# Simulated seconds per real second, and ztune's default grace period in simulated seconds.
SPEED, GRACE = 30, 30
BASE = "base-job"


class RecordingZtune(Ztune):
    """Runs ztune and records everything that it prints."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.printed: list[str] = []

    def run(self, *args: str, expect: int | None = 0) -> "subprocess.CompletedProcess[str]":
        done = super().run(*args, expect=expect)
        self.printed += [done.stdout, done.stderr]
        return done


class CloudBackend(Backend, ABC):
    managed = True
    ztune: RecordingZtune
    kind: str
    fake: type[FakeCloud]
    place: dict[str, str]
    quota_name: str

    def __init__(self, folder: Path) -> None:
        super().__init__(RecordingZtune(folder / "study"))
        self.ztune.folder.mkdir()
        self.cloud = self.fake(folder, SPEED)
        self.fleet, self.login = self.cloud.fleet, self.cloud.login
        self.work, self.commands = self.fleet.work, Wrappers(folder / "commands")
        for command in COMMANDS:
            self.commands.add(command, self.login.command(command))
        # No test may find the credentials of whoever runs it.
        env = {name: value for name, value in self.ztune.env.items()
               if not name.startswith(("AWS_", "AZURE_", "CLOUDSDK_", "GOOGLE_"))}
        self.ztune.env = {
            **env, "PATH": f"{self.commands.folder}:{env['PATH']}", "HOME": str(folder),
            "AWS_EC2_METADATA_DISABLED": "true", "ZTUNE_CLOCK_SPEED": str(SPEED)}

    @abstractmethod
    def request(self, script: str, machines: int = 1, limit: int = 3600,
                spot: bool = False) -> dict[str, Any]:
        """Returns the create request for a job that runs a shell script with a GPU per machine."""

    @abstractmethod
    def variables(self) -> dict[str, str]:
        """Returns new credentials as environment variables."""

    def settings(self, **keys: Any) -> dict[str, Any]:
        return {self.kind: {**self.place, "endpoint": self.cloud.url, **keys}}

    def flags(self) -> list[str]:
        """Returns the same settings as flags for `init`."""
        return [word for key, value in self.settings()[self.kind].items()
                for word in (f"--{key.replace('_', '-')}", value)]

    def job(self, body: str, **keys: Any) -> dict[str, Any]:
        self.ztune.write("job.json", self.request(body, **keys))
        return self.settings(file="job.json")

    def base(self, request: Any, lines: Sequence[str] = ("value: 77",)) -> str:
        """Adds a finished job, and returns the service's name for it."""
        return self.cloud.add_finished(BASE, request, lines).key

    def created(self) -> list[Job]:
        return [job for job in list(self.fleet.jobs.values()) if job.name != BASE]

    def named(self, name: str) -> Job:
        [job] = [job for job in self.created() if job.name == name]
        return job

    def queue(self) -> list[str]:
        """Returns the names of the active jobs, after waiting for those that are stopping."""
        with self.fleet.changed:
            self.fleet.changed.wait_for(
                lambda: not any(job.stopping for job in self.fleet.live()), 60)
            return [job.name for job in self.fleet.live()]

    def finish(self, expect: int = 0) -> str:
        self.ztune.printed.append(super().finish(expect))
        return self.ztune.printed[-1]

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self.ztune.printed += self._process.communicate()
            self._process = None

    def assert_ran_once(self) -> None:
        """Asserts that no job ran twice, is unknown to the study, or is still running."""
        # On Azure ML, a job that follows one which the quota has failed has a suffix.
        ran = Counter(re.sub(r"-q\d+$", "", name) for name in self.fleet.ran.elements())
        assert [name for name, times in ran.items() if times > 1] == []
        assert set(ran) <= set(self.names())
        assert self.queue() == []

    def assert_valid_traffic(self) -> None:
        """Asserts that the traffic matches the provider's contract and that no secret leaked."""
        assert self.cloud.complaints == []
        assert all(MARK in secret for secret in self.cloud.secrets())
        assert [path for path in self.ztune.folder.rglob("*")
                if path.is_file() and MARK.encode() in path.read_bytes()] == []
        assert [line for text in self.ztune.printed for line in text.splitlines()
                if MARK in line] == []
        assert [job.name for job in self.created() if MARK in json.dumps(job.request)] == []
        assert contract.faults(self.kind, self.cloud.exchanges) == []


class VertexBackend(CloudBackend):
    kind, fake, quota_name = "vertex", fake_vertex.FakeVertex, fake_vertex.QUOTA.split("/")[1]
    place = {"project": fake_vertex.PROJECT, "region": fake_vertex.REGION}

    def request(self, script: str, machines: int = 1, limit: int = 3600,
                spot: bool = False) -> dict[str, Any]:
        pools = [{
            "machineSpec": {"machineType": "g2-standard-4", "acceleratorType": "NVIDIA_L4",
                            "acceleratorCount": 1},
            "replicaCount": str(count),
            "containerSpec": {"imageUri": "registry.invalid/train:1", "command": ["sh", "-c"],
                              "args": [script], "env": [{"name": "KEPT", "value": "kept"}]},
        } for count in (1, machines - 1) if count]
        return {"displayName": BASE, "labels": {"team": "vision"}, "jobSpec": {
            "workerPoolSpecs": pools, "baseOutputDirectory": {"outputUriPrefix": "gs://dummy/out"},
            "scheduling": {"timeout": f"{limit}s", "strategy": "SPOT" if spot else "STANDARD"}}}

    def variables(self) -> dict[str, str]:
        return {"CLOUDSDK_AUTH_ACCESS_TOKEN": self.login.issue().name}


class AzureMlBackend(CloudBackend):
    kind, fake, quota_name = "azureml", fake_azureml.FakeAzureMl, fake_azureml.QUOTA
    cloud: fake_azureml.FakeAzureMl
    place = {"subscription": fake_azureml.SUBSCRIPTION, "resource_group": fake_azureml.GROUP,
             "workspace": fake_azureml.WORKSPACE}

    def request(self, script: str, machines: int = 1, limit: int = 3600,
                spot: bool = False) -> dict[str, Any]:
        return {"properties": {
            "jobType": "Command", "command": script, "tags": {"team": "vision"},
            "environmentId": f"{fake_azureml.W}/environments/train/versions/3",
            "computeId": f"{fake_azureml.W}/computes/{'spot' if spot else 'gpu'}",
            "environmentVariables": {"KEPT": "kept"}, "resources": {"instanceCount": machines},
            "limits": {"jobLimitsType": "Command", "timeout": f"PT{limit}S"},
            **({"distribution": {"distributionType": "PyTorch", "processCountPerInstance": 1}}
               if machines > 1 else {})}}

    def variables(self) -> dict[str, str]:
        return {"AZURE_TENANT_ID": fake_azureml.TENANT, "AZURE_CLIENT_ID": fake_azureml.CLIENT,
                "AZURE_CLIENT_SECRET": self.cloud.client_secret}


class SageMakerBackend(CloudBackend):
    kind, fake, quota_name = "sagemaker", fake_sagemaker.FakeSageMaker, fake_sagemaker.QUOTA
    place = {"region": fake_sagemaker.REGION}
    multiline_words = False

    def request(self, script: str, machines: int = 1, limit: int = 3600,
                spot: bool = False) -> dict[str, Any]:
        env = {"KEPT": "kept"}
        # An argument is one line of at most 256 characters. Any other script is in the image.
        if len(script) > 200 or re.search(r"(&|\bdo|\bin)\n", script):
            (self.work / "job.sh").write_text(script.replace("${{ trial.name }}", "$JOB"))
            script, env["JOB"] = "exec sh job.sh", "${{ trial.name }}"
        script = script.strip().replace("\n", "; ")
        return {
            "TrainingJobName": BASE, "Environment": env,
            "Tags": [{"Key": "team", "Value": "vision"}],
            "RoleArn": f"arn:aws:iam::{fake_sagemaker.ACCOUNT}:role/dummy",
            "AlgorithmSpecification": {
                "TrainingImage": "registry.invalid/train:1", "TrainingInputMode": "File",
                "ContainerEntrypoint": ["sh", "-c"], "ContainerArguments": [script]},
            "OutputDataConfig": {"S3OutputPath": "s3://dummy/out"},
            "ResourceConfig": {"InstanceType": "ml.g5.xlarge", "InstanceCount": machines,
                               "VolumeSizeInGB": 30},
            "EnableManagedSpotTraining": spot,
            "StoppingCondition": {"MaxRuntimeInSeconds": limit,
                                  **({"MaxWaitTimeInSeconds": 2 * limit} if spot else {})}}

    def variables(self) -> dict[str, str]:
        new = self.login.issue()
        return {"AWS_ACCESS_KEY_ID": new.name, "AWS_SECRET_ACCESS_KEY": new.key,
                "AWS_SESSION_TOKEN": new.session}

    def assert_valid_traffic(self) -> None:
        super().assert_valid_traffic()
        keys = {one.name: one.key for one in self.login.issued().values()}
        assert signature.faults(self.cloud.exchanges, keys) == []


BACKENDS: Mapping[str, type[CloudBackend]] = {
    "vertex": VertexBackend, "azureml": AzureMlBackend, "sagemaker": SageMakerBackend}
CLOUD = tuple(BACKENDS)


@contextmanager
def open_cloud(name: str, folder: Path) -> Iterator[CloudBackend]:
    backend = BACKENDS[name](folder)
    with backend.cloud.running():
        try:
            yield backend
        finally:
            backend.kill()
    backend.assert_valid_traffic()
