"""The contract and signature checks accept valid traffic, and report each injected mistake."""

from dataclasses import replace

import pytest

import contract
import signature
from contract_packages import require
from contract_samples import SAMPLES

POOL = "request.jobSpec.workerPoolSpecs[0]"
# The sample, the part of it, what is replaced with what, and how the one fault begins
MISTAKES = {"vertex": [
    ("create", "body", "replicaCount", "replicaCont", f"{POOL}.replicaCont: unknown field"),
    ("create", "body", 'Count": "1"', 'Count": 1', f"{POOL}.replicaCount: expected string"),
    ("create", "body", 'Count": "1"', 'Count": "a"', f"{POOL}.replicaCount: 'a' does not match"),
    ("create", "body", 'Count": 1', 'Count": true', f"{POOL}.machineSpec.acceleratorCount: exp"),
    ("create", "body", "_L4", "_L5", f"{POOL}.machineSpec.acceleratorType: 'NVIDIA_L5' is not"),
    ("create", "body", '"X"', '"1X"', f"{POOL}.containerSpec.env[0].name: '1X' does not match"),
    ("create", "body", '"60s"', '"1m"', "request.jobSpec.scheduling.timeout: '1m' does not"),
    ("create", "body", '"labels"', '"name": "n", "labels"', "request.name: read-only"),
    ("create", "body", '"displayName": "t-1", ', "", "request.displayName: required"),
    ("create", "body", "t-1", "t" * 129, "request.displayName: length 129 is above 128"),
    ("create", "body", "study", "Study", "request.labels (a key): 'Study' does not match"),
    ("create", "body", '"labels"', '"labels": {}, "labels"', "request: not JSON: labels is there"),
    ("create", "body", 'Count": 1', 'Count": NaN', "request: not JSON"),
    ("create", "content-type", "json", "xml", "request: content-type is 'application/xml'"),
    ("log", "body", "orderBy", "order", "request.order: unknown field"),
    ("get", "body", "", "{}", "request: a body where none belongs"),
    ("get", "target", "customJobs", "customjobs", "unknown route"),
    ("cancel", "target", ":cancel", "/cancel", "unknown route"),
    ("cancel", "method", "POST", "GET", "unknown route"),
    ("list", "target", "pageSize", "pagesize", "query.pagesize: unknown field"),
    ("list", "target", "100", "all", "query.pageSize: expected integer"),
    ("list", "target", "%3D", '="', "query: a character is not escaped"),
    ("get", "reply", "createTime", "createdTime", "reply.createdTime: unknown field"),
    ("get", "reply", "00.25Z", "00", "reply.createTime: '2026-03-01T12:00:00' does not match"),
    ("get", "reply", "QUEUED", "CANCELED", "reply.state: 'JOB_STATE_CANCELED' is not one of"),
    ("list", "reply", '"t-1"', "1", "reply.customJobs[0].displayName: expected string"),
    ("log", "reply", '"type": "ml_job", ', "", "reply.entries[0].resource.type: required"),
    ("error", "reply", "404", "5", "reply.error.code: value 5 is below 404"),
    ("error", "reply", "NOT_FOUND", "ABORTED", "reply.error.status: 'ABORTED' is not one of"),
    ("get", "status", "200", "201", "reply: unknown status 201"),
], "azureml": [
    ("create", "body", "Variables", "Vars", "request.properties.environmentVars: unknown field"),
    ("create", "body", '"X": "1"', '"X": 1', "request.properties.environmentVariables[X]: exp"),
    ("create", "body", '"command"', '"status": "Queued", "command"',
     "request.properties.status: read-only"),
    ("create", "body", '"command": "train", ', "", "request.properties.command: required"),
    ("create", "body", '"train"', "null", "request.properties.command: expected string"),
    ("create", "body", '"value": "1"', '"value": ""', "request.properties.inputs[x].value: ''"),
    ("create", "body", '"literal", "value": "1"', '"Literal"',
     "request.properties.inputs[x].jobInputType: 'Literal' is not one of"),
    ("create", "body", 'sType": "Command', 'sType": "Sweep', "request.properties.limits.jobLim"),
    ("create", "body", "PT1H", "3600s", "request.properties.limits.timeout: '3600s' does not"),
    ("create", "content-type", "json", "xml", "request: content-type is 'application/xml'"),
    ("create", "target", "t-1", "t.1", "path.id: 't.1' does not match"),
    ("create", "method", "PUT", "POST", "unknown route"),
    ("cancel", "target", "/cancel", ":cancel", "unknown route"),
    ("cancel", "target", "2024", "2022", "query.api-version: '2022-04-01' is not one of"),
    ("cancel", "target", "?api-version=2024-04-01", "", "query.api-version: required"),
    ("list", "target", "All", "Any", "query.listViewType: 'Any' is not one of"),
    ("log", "target", "details", "details?api-version=1", "query.api-version: unknown field"),
    ("blob", "target", "sig=", "design=", "unknown route"),
    ("blob", "authorization", "", "Bearer a", "request: an authorization header"),
    ("discovery", "authorization", "", "Bearer a", "request: an authorization header"),
    ("get", "reply", "Canceled", "Cancelled", "reply.properties.status: 'Cancelled' is not"),
    ("get", "reply", '"environmentId": "e", ', "", "reply.properties.environmentId: required"),
    ("list", "reply", 'Count": 1', 'Count": "1"', "reply.value[0].properties.resources.instanceC"),
    ("workspace", "reply", "Url", "Uri", "reply.properties.discoveryUri: unknown field"),
    ("log", "reply", "logFiles", "logfiles", "reply.logfiles: unknown field"),
    ("error", "reply", "message", "text", "reply.error.text: unknown field"),
    ("create", "status", "201", "202", "reply: unknown status 202"),
], "sagemaker": [
    ("create", "body", "Environment", "Env", "request.Env: unknown field"),
    ("create", "body", "3600", '"3600"', "request.StoppingCondition.MaxRuntimeInSeconds: expected"),
    ("create", "body", '"Tags"', '"CreationTime": 1, "Tags"', "request.CreationTime: unknown"),
    ("create", "body", '"InstanceCount"', '"SelectedInstanceCount"',
     "request.ResourceConfig.SelectedInstanceCount: read-only"),
    ("create", "body", '"TrainingJobName": "t-1", ', "", "request.TrainingJobName: required"),
    ("create", "body", "t-1", "t_1", "request.TrainingJobName: 't_1' does not match"),
    ("create", "body", '"--fast"', "", "request.AlgorithmSpecification.ContainerArguments: length"),
    ("create", "body", '"1"', f'"{"1" * 513}"', "request.Environment[X]: length 513 is above 512"),
    ("create", "body", '"X"', '"1X"', "request.Environment (a key): '1X' does not match"),
    ("create", "body", "study", "study!", "request.Tags[0].Key: 'study!' does not match"),
    ("create", "content-type", "1.1", "1.0", "request: content-type is"),
    ("log", "body", "FromHead", "fromHead", "request.startfromHead: unknown field"),
    ("get", "x-amz-target", "Describe", "Get", "unknown route"),
    ("log", "x-amz-target", "_20140328", "", "unknown route"),
    ("get", "target", "/", "/jobs", "unknown route"),
    ("get", "reply", "InProgress", "Running", "reply.TrainingJobStatus: 'Running' is not one of"),
    ("get", "reply", "1772366400.25", '"2026"', "reply.CreationTime: expected number"),
    ("get", "reply", '"SecondaryStatus": "Pending", ', "", "reply.SecondaryStatus: required"),
    ("log", "reply", "Forward", "", "reply.nextToken: unknown field"),
    ("error", "reply", "ValidationException", "ResourceInUse", "reply.__type: 'ResourceInUse'"),
    ("error", "status", "400", "500", "reply.__type: 'ValidationException' does not match"),
]}


def changed(one, part, old, new):
    """Returns the exchange with one change. `part` is one of its fields, or a header."""
    value = getattr(one, part, one.headers.get(part, ""))
    text = value.decode() if isinstance(value, bytes) else str(value)
    assert old in text
    text = text.replace(old, new, 1)
    if not hasattr(one, part):
        return replace(one, headers={**one.headers, part: text})
    return replace(one, **{part: text.encode() if isinstance(value, bytes) else type(value)(text)})


@pytest.mark.parametrize("service", SAMPLES)
def test_good_traffic_passes(service):
    assert contract.faults(service, list(SAMPLES[service].values())) == []


@pytest.mark.parametrize("service, name, part, old, new, expected", [
    pytest.param(service, *row, id=f"{service}-{row[0]}-{row[1]}")
    for service, rows in MISTAKES.items() for row in rows])
def test_a_mistake_is_named_once(service, name, part, old, new, expected):
    good = SAMPLES[service][name]
    bad = changed(good, part, old, new)
    [fault] = contract.faults(service, [good, bad, good, bad])
    assert fault.partition(": ")[2].startswith(expected)


SECRETS = {"AKIDDUMMY": "dummy"}


def signed(name="get", service="sagemaker", secret="dummy", token=None):
    require()
    one = SAMPLES["sagemaker"][name]
    request = signature.botocore("awsrequest").AWSRequest(
        "POST", "http://127.0.0.1:1/", {**one.headers, "host": "127.0.0.1:1"}, one.body)
    credentials = signature.botocore("credentials").Credentials("AKIDDUMMY", secret, token)
    signature.botocore("auth").SigV4Auth(credentials, service, "us-east-1").add_auth(request)
    return replace(one, headers={key.lower(): value for key, value in request.headers.items()})


def test_good_signatures_pass():
    assert signature.faults([signed(), signed(token="t"), signed("log", "logs")], SECRETS) == []


@pytest.mark.parametrize("make, expected", [
    (lambda: SAMPLES["sagemaker"]["get"], "no SigV4 authorization"),
    (lambda: signed(secret="other"), "wrong signature"),
    (lambda: signed("log"), "signed for the service sagemaker"),
    (lambda: signed(service="api"), "signed for the service api"),
    (lambda: changed(signed(), "body", "t-1", "t-2"), "wrong signature"),
    (lambda: changed(signed(), "host", ":1", ":2"), "wrong signature"),
    (lambda: changed(signed(token="t"), "x-amz-security-token", "t", "u"), "wrong signature"),
    (lambda: changed(signed(), "x-amz-security-token", "", "t"),
     "x-amz-security-token is not signed"),
    (lambda: changed(signed(), "x-amz-date", "2", "1"),
     "x-amz-date is not a time on the day of the scope"),
    (lambda: changed(signed(), "authorization", "DUMMY", "OTHER"), "unknown access key AKIDOTHER"),
    (lambda: changed(signed(), "authorization", "=content", "=accept;content"), "not sent: accept"),
])
def test_a_bad_signature_is_named(make, expected):
    [fault] = signature.faults([make()], SECRETS)
    assert fault.partition(": ")[2] == expected
