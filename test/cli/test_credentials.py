"""ztune finds credentials as kubectl does, and renews them without disturbing the study."""

import base64
import json
import ssl
import subprocess
import sys
import time

import pytest

from fake_kubernetes import CUT_SHORT, FakeKubernetes, Fault
from fake_proxy import proxy_to
from fake_studies import SPEC, assert_undisturbed
from local_specs import run_study
from ztune_cli import wait_for

VERSION = "client.authentication.k8s.io/v1beta1"

# This credential plugin returns tokens that contain their expiry time.
PLUGIN = """
import datetime, json, os, pathlib, sys, time
if os.path.exists("broken"):
    sys.exit("your session has ended")
pathlib.Path("info.json").write_text(os.environ["KUBERNETES_EXEC_INFO"])
end = time.time() + float(os.environ["SECONDS"])
zone = datetime.timezone(datetime.timedelta(hours=9))
status = {"token": f"{sys.argv[1]}{end}",
          "expirationTimestamp": datetime.datetime.fromtimestamp(end, zone).isoformat()}
print(json.dumps({"apiVersion": "%s", "kind": "ExecCredential", "status": status}))
""" % VERSION


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    for name, names in [("server", "IP:127.0.0.1"), ("named", "DNS:api.test"), ("me", "DNS:me")]:
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={name}", "-addext", f"subjectAltName={names}",
             "-keyout", f"{name}.key", "-out", f"{name}.crt"],
            cwd=folder, check=True, capture_output=True)
    return folder


def tls(pki, name, clients=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki / f"{name}.crt", pki / f"{name}.key")
    if clients:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(pki / "me.crt")
    return context


@pytest.fixture
def server(pki):
    with FakeKubernetes(tls(pki, "server")).serving() as fake:
        yield fake


@pytest.fixture
def log_in(ztune, server, pki):
    ztune.write("spec.yaml", SPEC)
    return lambda user: ztune.write(
        "config", server.kubeconfig(user, **{"certificate-authority": str(pki / "server.crt")}))


def plugin(script=PLUGIN, seconds=2, **keys):
    return {"exec": {"apiVersion": VERSION, "command": sys.executable,
                     "args": ["-c", script, "secret-"],
                     "env": [{"name": "SECONDS", "value": str(seconds)}], **keys}}


def tokens(server):
    return {request.headers["Authorization"] for request in server.requests}


def assert_no_secret(ztune, errors):
    assert "secret-" not in errors and b"secret-" not in (ztune.folder / "study.db").read_bytes()


@pytest.mark.realtime
def test_a_plugins_tokens_are_renewed_before_they_expire(ztune, server, log_in):
    log_in(plugin(seconds=3, provideClusterInfo=True))
    server.accepts = lambda token: float(token.removeprefix("secret-")) > time.time()
    server.running = True
    with ztune.start("run", "spec.yaml") as process:
        wait_for(lambda: len(tokens(server)) >= 5)
        server.running = False
        assert_no_secret(ztune, process.communicate()[1])
    assert_undisturbed(ztune, server)
    assert 401 not in [request.status for request in server.requests]
    assert len(tokens(server)) < len(server.requests) / 3
    info = json.loads((ztune.folder / "info.json").read_text())["spec"]
    assert (info["interactive"], info["cluster"]["server"]) == (False, server.url)
    assert b"BEGIN CERTIFICATE" in base64.b64decode(info["cluster"]["certificate-authority-data"])


def test_a_plugin_that_breaks_pauses_the_study_and_touches_no_job(ztune, server, log_in):
    log_in(plugin())
    server.running = True
    server.faults.append(Fault("GET", "/pods?", 500, then=lambda: ztune.write("broken", "")))
    errors = ztune.run("run", "spec.yaml", expect=4).stderr
    assert "your session has ended" in errors and "ztune resume --db study.db --study s" in errors
    assert list(server.jobs) == server.created and ztune.report()["trials"][0]["reason"] is None
    assert "ztune resume" in ztune.run("run", "spec.yaml", expect=4).stderr

    (ztune.folder / "broken").unlink()
    server.running = False
    ztune.run("resume")
    assert_undisturbed(ztune, server)


def test_a_plugin_that_fails_while_the_network_is_down_is_only_an_outage(ztune, server, log_in):
    def recover():
        (ztune.folder / "broken").unlink()
        server.running = False
    log_in(plugin())
    server.running = True
    server.faults += [Fault("GET", "/pods?", 500, then=lambda: ztune.write("broken", "")),
                      Fault("GET", "/version", CUT_SHORT, then=recover)]
    ztune.run("run", "spec.yaml")
    assert_undisturbed(ztune, server)


@pytest.mark.parametrize("user, cause", [
    (plugin(command="no-such-plugin", installHint="Try:\n  brew install it"), "brew install it"),
    (plugin("print('secret-1')"), "invalid JSON"),
    (plugin("print('{\"status\": {\"token\": \"secret-1\"}}')"), VERSION),
    (plugin("while True: print('secret-' * 999)"), "more than 1 MiB"),
    (plugin(interactiveMode="Always"), "needs a terminal"),
    ({"tokenFile": "gone"}, "gone"),
    ({"token": "secret-1"}, "answered 401"),
], ids=["missing", "text", "version", "endless", "terminal", "file", "refused"])
def test_credential_errors_name_the_cause_and_show_no_secret(
        ztune, server, log_in, user, cause):
    log_in(user)
    server.accepts = lambda token: False
    errors = ztune.run("run", "spec.yaml", expect=4).stderr
    assert cause in errors and "secret-" not in errors


@pytest.mark.parametrize("place", ["tokenFile", "kubeconfig"])
def test_a_token_that_is_replaced_in_mid_run_is_read_again(ztune, server, log_in, place):
    def issue(token):
        ztune.write("token", f"\ufeff{token}\r\n")
        log_in({"tokenFile": "token", "token": "stale"} if place == "tokenFile" else
               {"token": token})
        server.accepts = token.__eq__
    issue("secret-1")
    server.faults.append(Fault("GET", "/log", 500, then=lambda: issue("secret-2")))
    assert_no_secret(ztune, ztune.run("run", "spec.yaml").stderr)
    assert_undisturbed(ztune, server)


def test_a_plugin_can_give_a_client_certificate(ztune, pki):
    reply = {"apiVersion": VERSION, "status": {
        "clientCertificateData": (pki / "me.crt").read_text(),
        "clientKeyData": (pki / "me.key").read_text()}}
    ztune.write("reply.json", reply)
    with FakeKubernetes(tls(pki, "server", clients=True)).serving() as server:
        ztune.write("config", server.kubeconfig(
            plugin(command="cat", args=["reply.json"]), **{"insecure-skip-tls-verify": True}))
        run_study(ztune, SPEC)
        assert_undisturbed(ztune, server)


def test_a_list_of_kubeconfigs_is_merged_and_the_servers_name_is_verified(ztune, pki):
    ztune.env["KUBECONFIG"] = "a/cfg::gone:b/cfg"
    ztune.write("a/plugin", f"#!{sys.executable}{PLUGIN}").chmod(0o755)
    ztune.write("a/cfg", {"users": [
        {"name": "u", "user": plugin(command="./plugin", args=["of-a-"], env=None)}]})
    ztune.env["SECONDS"] = "600"
    ztune.write("b/ca.pem", (pki / "named.crt").read_text())
    ztune.write("spec.yaml", {**SPEC, "job": {"kubernetes": {"name": "base"}}})
    with FakeKubernetes(tls(pki, "named")).serving() as server:
        server.accepts = lambda token: token.startswith("of-a-")
        for name, code in [("other.test", 4), (None, 4), ("api.test", 0)]:
            ztune.write("b/cfg", server.kubeconfig(
                {"token": "of-b"}, **{"certificate-authority": "ca.pem", "tls-server-name": name}))
            ztune.run("run", "spec.yaml", expect=code)
            assert bool(server.requests) == (code == 0)
        assert_undisturbed(ztune, server)
        assert server.requests[0].headers["Host"] == server.url.removeprefix("https://")


def test_proxy_url_carries_every_request_and_its_password_is_not_kept(ztune, server, pki):
    ztune.env["NO_PROXY"] = ztune.env["no_proxy"] = "*"
    with proxy_to(server.server_port) as (port, heads):
        ztune.write("config", server.kubeconfig({"token": "t"}, **{
            "certificate-authority": str(pki / "server.crt"),
            "proxy-url": f"http://me:secret-1@127.0.0.1:{port}"}))
        assert_no_secret(ztune, run_study(ztune, SPEC)["stderr"])
    assert_undisturbed(ztune, server)
    assert len(heads) == len(server.requests)
    assert base64.b64encode(b"me:secret-1").decode() in heads[0]
