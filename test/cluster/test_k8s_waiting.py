"""Jobs that do not start."""

from manifests import parked
from namespace import Namespace
from studies import REPORT_BATCH, write_spec
from ztune_cli import Ztune


def test_each_says_why_in_the_servers_words_and_only_a_queue_is_waited_out(
        ztune: Ztune, namespace: Namespace) -> None:
    """One study for all the cases, as each takes half a minute."""
    namespace.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"},
                      "spec": {"hard": {"requests.nvidia.com/gpu": "500"}}})
    template = namespace.template(
        REPORT_BATCH, image="${{ 'absent:1' if case == 'image' else 'busybox:1.35' }}",
        envFrom=[{"secretRef": {"name": "no-env", "optional": "${{ case != 'env' }}"}}],
        resources={"limits": {
            "nvidia.com/gpu": "${{ 101 if case == 'gpus' else 501 if case == 'quota' else 0 }}"}})
    pod = template["spec"]
    pod["serviceAccountName"] = "${{ 'nobody' if case == 'admission' else 'default' }}"
    pod["volumes"].append({"name": "keys", "secret": {
        "secretName": "no-keys", "optional": "${{ case != 'volume' }}"}})
    pod["containers"][0]["volumeMounts"].append({"name": "keys", "mountPath": "/keys"})
    ztune.write("job.yaml", parked("Job", template))
    words = {"image": "absent:1", "env": 'secret "no-env" not found',
             "volume": 'secret "no-keys" not found', "admission": 'serviceaccount "nobody"',
             "gpus": "Insufficient nvidia.com/gpu", "quota": "exceeded quota: small"}
    errors = ztune.run("run", write_spec(
        ztune, job={"kubernetes": {"file": "job.yaml"}}, parameters={"case": list(words)},
        patch={}, trials=6, parallel=6, start_timeout="50s"), expect=1).stderr

    for trial in ztune.report()["trials"]:
        case = trial["params"]["case"]
        assert (trial["reason"], len(trial["runs"])) == ("cannot_start", 1)
        assert words[case] in trial["message"]
        assert ("start_timeout" in trial["message"]) == (case in ("gpus", "quota"))
        assert any(f"trial {trial['number']} is waiting" in line and words[case] in line
                   for line in errors.splitlines())
    assert namespace.leftovers() == []
