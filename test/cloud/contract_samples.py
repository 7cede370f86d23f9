"""Small valid exchanges for each contract, keyed by service and name."""

import json
from typing import Any

from cloud_traffic import Exchange


def exchange(method: str, target: str, request: Any = None, reply: Any = None,
             status: int = 200) -> Exchange:
    body, answer = (b"" if one is None else json.dumps(one).encode() for one in (request, reply))
    return Exchange(method, target, {"content-type": "application/json"} if body else {}, body,
                    status, {}, answer)


def aws(target: str, request: Any, reply: Any, status: int = 200) -> Exchange:
    one = exchange("POST", "/", request, reply, status)
    one.headers = {"content-type": "application/x-amz-json-1.1", "x-amz-target": target}
    return one


TIME = "2026-03-01T12:00:00.25Z"

JOBS = "/v1/projects/p/locations/us-central1/customJobs"
CUSTOM_JOB: dict[str, Any] = {"displayName": "t-1", "labels": {"study": "s"}, "jobSpec": {
    "scheduling": {"timeout": "60s"},
    "workerPoolSpecs": [{
        "replicaCount": "1",
        "machineSpec": {"acceleratorType": "NVIDIA_L4", "acceleratorCount": 1},
        "containerSpec": {"imageUri": "train", "env": [{"name": "X", "value": "1"}]}}, {}]}}
MADE_CUSTOM_JOB = {**CUSTOM_JOB, "name": f"{JOBS[4:]}/7", "state": "JOB_STATE_QUEUED",
                   "createTime": TIME}
VERTEX = {
    "create": exchange("POST", JOBS, CUSTOM_JOB, MADE_CUSTOM_JOB),
    "get": exchange("GET", f"{JOBS}/7", None, MADE_CUSTOM_JOB),
    "list": exchange("GET", f"{JOBS}?filter=labels.study%3Ds&pageSize=100", None,
                     {"customJobs": [MADE_CUSTOM_JOB]}),
    "masked": exchange("GET", f"{JOBS}?readMask=state", None,
                       {"customJobs": [{"state": "JOB_STATE_FAILED"}]}),
    "cancel": exchange("POST", f"{JOBS}/7:cancel", {}, {}),
    "log": exchange(
        "POST", "/v2/entries:list", {"resourceNames": ["projects/p"], "orderBy": "timestamp asc"},
        {"entries": [{"logName": "projects/p/logs/a", "resource": {"type": "ml_job", "labels": {}},
                      "timestamp": TIME, "jsonPayload": {"message": "hello"}}]}),
    "error": exchange("GET", f"{JOBS}/8", None,
                      {"error": {"code": 404, "message": "no", "status": "NOT_FOUND"}}, 404),
}

WORKSPACE = ("/subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices"
             "/workspaces/w")
VERSION = "?api-version=2024-04-01"
COMMAND_JOB: dict[str, Any] = {
    "jobType": "Command", "command": "train", "environmentId": "e",
    "environmentVariables": {"X": "1"}, "resources": {"instanceCount": 1},
    "limits": {"jobLimitsType": "Command", "timeout": "PT1H"},
    "inputs": {"x": {"jobInputType": "literal", "value": "1"}}}
MADE_COMMAND_JOB = {"name": "t-1", "systemData": {"createdAt": TIME},
                    "properties": {**COMMAND_JOB, "status": "Canceled", "codeId": None}}
AZUREML = {
    "create": exchange("PUT", f"{WORKSPACE}/jobs/t-1{VERSION}", {"properties": COMMAND_JOB},
                       MADE_COMMAND_JOB, 201),
    "get": exchange("GET", f"{WORKSPACE}/jobs/discovery{VERSION}", None, MADE_COMMAND_JOB),
    "list": exchange("GET", f"{WORKSPACE}/jobs{VERSION}&listViewType=All&%24skip=a", None,
                     {"value": [MADE_COMMAND_JOB]}),
    "cancel": exchange("POST", f"{WORKSPACE}/jobs/t-1/cancel{VERSION}", status=202),
    "delete": exchange("DELETE", f"{WORKSPACE}/jobs/t-1{VERSION}", status=204),
    "workspace": exchange("GET", WORKSPACE + VERSION, None, {"properties": {"discoveryUrl": "u"}}),
    "discovery": exchange("GET", "/discovery", None, {"history": "u"}),
    "log": exchange("GET", f"/history/v1.0{WORKSPACE}/runs/t-1/details", None,
                    {"status": "Failed", "logFiles": {"user_logs/std_log.txt": "u"},
                     "error": {"error": {"code": "UserError"}}}),
    "blob": exchange("GET", "/logs/std_log.txt?sv=1&sig=secret"),
    "token": exchange("POST", "/tenant/oauth2/v2.0/token"),
    "error": exchange("PUT", f"{WORKSPACE}/jobs/t-1{VERSION}", {"properties": COMMAND_JOB},
                      {"error": {"code": "UserError", "message": "exists",
                                 "innerError": {"code": "JobPropertyImmutable"}}}, 400),
}

TRAINING_JOB = {
    "TrainingJobName": "t-1", "RoleArn": "arn:aws:iam::123456789012:role/train",
    "AlgorithmSpecification": {"TrainingImage": "train", "TrainingInputMode": "File",
                               "ContainerArguments": ["--fast"]},
    "OutputDataConfig": {"S3OutputPath": "s3://bucket/out"}, "Environment": {"X": "1"},
    "ResourceConfig": {"InstanceType": "ml.g5.xlarge", "InstanceCount": 1, "VolumeSizeInGB": 30},
    "StoppingCondition": {"MaxRuntimeInSeconds": 3600}}
ARN = {"TrainingJobArn": "arn:aws:sagemaker:us-east-1:123456789012:training-job/t-1"}
NAME = {"TrainingJobName": "t-1"}
SAGEMAKER = {
    "create": aws("SageMaker.CreateTrainingJob",
                  {**TRAINING_JOB, "Tags": [{"Key": "study", "Value": "é 1"}]}, ARN),
    "get": aws("SageMaker.DescribeTrainingJob", NAME, {
        **TRAINING_JOB, **ARN, "TrainingJobStatus": "InProgress", "SecondaryStatus": "Pending",
        "CreationTime": 1772366400.25, "ModelArtifacts": {"S3ModelArtifacts": "s3://bucket/m"}}),
    "cancel": aws("SageMaker.StopTrainingJob", NAME, None),
    "log": aws("Logs_20140328.GetLogEvents", {"logStreamName": "t-1/a", "startFromHead": True},
               {"events": [{"timestamp": 1772366400250, "message": "a"}], "nextForwardToken": "f"}),
    "no log": aws("Logs_20140328.DescribeLogStreams", {"logGroupName": "g"},
                  {"__type": "com.amazonaws.logs#ResourceNotFoundException", "message": "no"}, 400),
    "error": aws("SageMaker.DescribeTrainingJob", NAME,
                 {"__type": "ValidationException", "message": "no"}, 400),
}

SAMPLES = {"vertex": VERTEX, "azureml": AZUREML, "sagemaker": SAGEMAKER}
