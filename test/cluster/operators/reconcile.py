"""Reconciles one job as the training operator does: first its pods, and then its status."""

from collections import Counter

from . import children, events
from .api import Api, ApiError, Json, owned_by
from .job import CONTAINERS, Job, ReplicaSpec
from .status import Status, now

COUNTED_AS = {"Running": "active", "Succeeded": "succeeded", "Failed": "failed"}
FIRST_RETRIED_EXIT_CODE = 128


class Reconciler:
    def __init__(self, api: Api, manifest: Json, pods: list[Json], services: list[Json]) -> None:
        self.api = api
        self.job = Job(manifest)
        self.status = Status(manifest)
        self.status.fields.setdefault("replicaStatuses", {})
        self.pods = owned_by(manifest, pods)
        self.services = owned_by(manifest, services)

    def run(self) -> bool:
        """Returns whether the job needs another pass later, even if nothing changes."""
        policy = self.job.run_policy
        if self.status.finished:
            self._clean_up()
            return "ttlSecondsAfterFinished" in policy
        self.status.set("Created", f"{self.job.title} is created.")
        if policy.get("suspend"):
            self._suspend()
        else:
            self._advance()
        self.status.save(self.api)
        # The deadline is checked only when something else calls for a pass.
        return False

    def _advance(self) -> None:
        if self.status.holds("Suspended"):
            self.status.set("Suspended", f"{self.job.title} is resumed.",
                            value=False, reason="Resumed")
            self.status.fields["startTime"] = now()
        self.status.fields.setdefault("startTime", now())
        if cause := self._limit_reached():
            # Up to v1.9.3 this removes every pod, whatever cleanPodPolicy says.
            self._remove(list(self.pods))
            self.status.set("Failed", f"Job {self.job.name} has failed because {cause}")
            return
        for replica in self.job.replicas.values():
            self._keep_running(replica)
        for replica in self.job.replicas.values():
            self._judge(replica)
            if self.status.finished:
                break

    def _limit_reached(self) -> str | None:
        policy = self.job.run_policy
        if "backoffLimit" in policy and self._restarts() >= max(policy["backoffLimit"], 1):
            return "it has reached the specified backoff limit"
        deadline = policy.get("activeDeadlineSeconds")
        if deadline is not None and self.status.seconds_since("startTime") >= deadline:
            return "it was active longer than specified deadline"
        return None

    def _restarts(self) -> int:
        return sum(container["restartCount"]
                   for pod in self.pods.values() if pod["status"]["phase"] == "Running"
                   for key in ("initContainerStatuses", "containerStatuses")
                   for container in pod["status"].get(key, []))

    def _keep_running(self, replica: ReplicaSpec) -> None:
        counts: Counter[str] = Counter()
        for index in range(replica.count):
            name = self.job.pod_name(replica.type, index)
            if name not in self.pods:
                self._create_pod(replica, index)
            elif counted_as := COUNTED_AS.get(self.pods[name]["status"]["phase"]):
                counts[counted_as] += 1
                if self._is_retried(replica, self.pods[name]):
                    self.api.delete(self.pods[name])
            if name not in self.services and self.job.kind != "MPIJob":
                # Refused if the name is too long, and then the job never gets a status.
                self.api.create(children.service(self.job, replica, index))
        self.status.fields["replicaStatuses"][replica.type] = dict(counts)

    def _create_pod(self, replica: ReplicaSpec, index: int) -> None:
        api, manifest = self.api, self.job.manifest
        is_mpi = self.job.kind == "MPIJob"
        if is_mpi:
            events.record(api, manifest, "ServiceAccount is exist", "ServiceAccount", "Normal")
        if "restartPolicy" in replica.template["spec"]:
            events.record(api, manifest, "SetPodTemplateRestartPolicy",
                          "Restart policy in pod template will be overwritten by restart policy "
                          "in replica spec")
        try:
            pod = api.create(children.pod(self.job, replica, index))
        except ApiError as error:
            if error.code != 409 and is_mpi:
                events.record(api, manifest, "FailedCreatePod", "Created worker pod: ")
                events.record(api, manifest, "MPIJobFailed",
                              f"{replica.type.lower()} pod created failed: {error.explanation}")
            elif error.code != 409:
                events.record(api, manifest, "FailedCreatePod",
                              f"Error creating: {error.explanation}")
            raise
        events.record(api, manifest, "SuccessfulCreatePod",
                      f"Created pod: {pod['metadata']['name']}", "Normal")

    def _judge(self, replica: ReplicaSpec) -> None:
        title = self.job.title
        counts = Counter(self.status.fields["replicaStatuses"][replica.type])
        if replica == self.job.leader:
            needed = replica.count if self.job.elastic is None else 1
            if counts["succeeded"] >= needed or self._first_worker_is_enough():
                self.status.set("Succeeded", f"{title} successfully completed.")
            elif counts["active"]:
                self.status.set("Running", f"{title} is running.")
        if counts["failed"]:
            cause = f"because {counts['failed']} {replica.type} replica(s) failed."
            pods = [self.pods.get(self.job.pod_name(replica.type, index))
                    for index in range(replica.count)]
            if sum(self._is_retried(replica, pod) for pod in pods if pod) == counts["failed"]:
                self.status.set("Restarting", f"{title} is restarting {cause}")
            else:
                self.status.set("Failed", f"{title} is failed {cause}")

    def _first_worker_is_enough(self) -> bool:
        first = self.pods.get(self.job.pod_name("Worker", 0))
        return (self.job.kind == "TFJob" and self.job.leader.type == "Worker"
                and self.job.manifest["spec"].get("successPolicy") != "AllWorkers"
                and first is not None and first["status"]["phase"] == "Succeeded")

    def _suspend(self) -> None:
        message = f"{self.job.title} is suspended."
        self._remove(list(self.pods))
        for counts in self.status.fields["replicaStatuses"].values():
            counts.pop("active", None)
        if self.status.holds("Running"):
            self.status.set("Running", message, value=False, reason="Suspended")
        self.status.set("Suspended", message)

    def _clean_up(self) -> None:
        policy = self.job.run_policy.get("cleanPodPolicy", "None")
        self._remove([
            name for name, pod in self.pods.items()
            if policy == "All"
            or policy == "Running" and pod["status"]["phase"] in ("Pending", "Running")])
        if self.status.holds("Succeeded"):
            for counts in self.status.fields["replicaStatuses"].values():
                if "active" in counts:
                    counts["succeeded"] = counts.get("succeeded", 0) + counts.pop("active")
        self.status.save(self.api)
        ttl = self.job.run_policy.get("ttlSecondsAfterFinished")
        if ttl is not None and self.status.seconds_since("completionTime") >= ttl:
            self.api.delete(self.job.manifest)

    def _remove(self, names: list[str]) -> None:
        for name in names:
            for item in (self.pods[name], self.services.get(name)):
                if item and "deletionTimestamp" not in item["metadata"]:
                    self.api.delete(item)

    def _is_retried(self, replica: ReplicaSpec, pod: Json) -> bool:
        """Returns whether the pod has failed and should be replaced."""
        if pod["status"]["phase"] != "Failed":
            return False
        if replica.restart_policy != "ExitCode":
            return replica.restart_policy != "Never"
        return any(container["state"].get("terminated", {}).get("exitCode", 0)
                   >= FIRST_RETRIED_EXIT_CODE
                   for container in pod["status"].get("containerStatuses", [])
                   if container["name"] == CONTAINERS.get(self.job.kind))
