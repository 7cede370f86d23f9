"""No job starts once a script or config file has changed, so that trials stay comparable."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from fake_kubernetes import BASE_JOB, FakeKubernetes, Fault
from fake_studies import SPEC as CLUSTER_SPEC
from gated import GATED, kill, start_until_trial_1, starts
from local_specs import local_spec, run_study
from ztune_cli import Ztune, wait_for

SCRIPT = "echo value: $X\n"
PROGRAM = "import os\nprint('value:', os.environ['X'])\n"


def spec(command, **keys):
    return local_spec(command, **{"trials": 2, "confirm": 0, **keys})


def edit(ztune, name):
    with (ztune.folder / name).open("a") as file:
        file.write("\n# edited\n")


def stored(ztune):
    with closing(sqlite3.connect(ztune.folder / "study.db")) as database:
        return list(database.iterdump())


def states(ztune):
    return [trial["state"] for trial in ztune.report()["trials"]]


@pytest.mark.parametrize("command, name", [
    ("sh train.sh", "train.sh"),
    (["python3", "train.py"], "train.py"),
    ("python3 -m train", "model.py"),
    ("sh train.sh --config conf/a.yaml", "conf/a.yaml"),
    ("true; python3 model.py; python3 train.py hyper.json", "hyper.json"),
])
def test_a_changed_file_is_refused_until_the_change_is_undone(ztune, command, name):
    files = {"train.sh": SCRIPT, "train.py": f"import model\n{PROGRAM}", "model.py": "",
             "conf/a.yaml": "a: 1", "hyper.json": "{}"}
    for file, text in files.items():
        ztune.write(file, text)
    run_study(ztune, spec(command))
    edit(ztune, name)
    before = stored(ztune)
    for words in (["run", "spec.yaml"], ["resume"]):
        errors = ztune.run(*words, "--trials", "3", expect=2).stderr
        assert f"{name} has changed" in errors and "--name" in errors and "warm_start" in errors
    assert stored(ztune) == before
    for finished in (["resume"], ["run", "spec.yaml"], ["report"], ["stop"]):
        ztune.run(*finished)
    ztune.write(name, files[name])
    ztune.run("resume", "--trials", "3")
    assert states(ztune) == ["complete"] * 3


def test_the_advice_for_another_study_works(ztune):
    ztune.write("train.sh", SCRIPT)
    run_study(ztune, spec("sh train.sh"))
    edit(ztune, "train.sh")
    advice = ztune.run("resume", "--trials", "3", expect=2).stderr.split("says:")[1].strip()
    text = (ztune.folder / "spec.yaml").read_text()
    ztune.write("spec.yaml", text.replace("{", "{" + advice + ",", 1))
    ztune.run("run", "spec.yaml", "--name", "other")


@pytest.mark.parametrize("keys", [
    {"parameters": {"x": [1, 2]}, "trials": 5},
    {"budget": {"target": 1000}, "trials": 5},
    {"budget": {"time": "0.9s"}, "trials": 50}])
def test_a_study_that_ended_early_is_not_refused(ztune, keys):
    ztune.write("train.sh", f"sleep 0.2; {SCRIPT}")
    before = run_study(ztune, spec("sh train.sh", **keys))
    edit(ztune, "train.sh")
    ztune.run("resume")
    assert ztune.report()["trials"] == before["trials"]


@pytest.mark.parametrize("watched", [True, False])
def test_a_change_in_mid_study_stops_it_once_its_jobs_are_collected(ztune, watched):
    ztune.write("env.sh", "")
    process = start_until_trial_1(ztune, f". ./env.sh\n{GATED}", confirm=0)
    if not watched:
        kill(process)
        edit(ztune, "env.sh")
        process = ztune.start("resume")
    else:
        edit(ztune, "env.sh")
    ztune.write("go", "")
    errors = process.communicate()[1]
    assert process.returncode == (4 if watched else 2) and "env.sh has changed" in errors
    assert states(ztune) == ["complete"] * 2
    assert "trial 1: its job may have read a changed file: env.sh" in errors
    assert ztune.report()["best"]["number"] == 0
    ztune.write("env.sh", "")
    ztune.run("resume")
    assert [number for number, _ in starts(ztune)] == [0, 1, 1, 2]


@pytest.mark.parametrize("name", ["train.py", "config.yaml"])
def test_an_edit_while_the_baseline_runs_is_noticed(ztune, name):
    ztune.write("config.yaml", "")
    ztune.write("train.py", f"""import os, time
os.mkdir('started')
while not os.path.exists('go'): time.sleep(0.02)
{PROGRAM}""")
    ztune.write("spec.yaml", spec("python3 train.py --config config.yaml"))
    process = ztune.start("run", "spec.yaml")
    wait_for((ztune.folder / "started").exists)
    edit(ztune, name)
    ztune.write("go", "")
    assert f"{name} has changed" in process.communicate()[1] and process.returncode == 4
    assert states(ztune) == ["complete"]


@pytest.mark.parametrize("command", [
    "echo \"echo value: $X\" > train.sh; sh train.sh",
    "sed -i \"s/.*/x: $X/\" config.yaml; sh train.sh --config config.yaml",
    "python3 make.py; sh train.sh --config config.yaml",
    "python3 make.py; sh made.sh",
    "python3 save.py other.json",
    "python3 save.py config.yaml",
    "touch train.sh config.yaml; sh train.sh --config config.yaml",
])
def test_files_that_the_job_writes_do_not_count_as_changed(ztune, command):
    for name in ("train.sh", "made.sh", "config.yaml", "other.json"):
        ztune.write(name, SCRIPT)
    ztune.write("make.py", """import os
for name in ('config.yaml', 'made.sh'):
    print('echo value:', os.environ['X'], file=open(os.path.join('.', name), 'w'))""")
    ztune.write("save.py", f"import sys\n{PROGRAM}open(sys.argv[1], 'w').write(os.environ['X'])")
    run_study(ztune, spec(command, parallel=1))
    ztune.run("resume", "--trials", "4")
    assert states(ztune) == ["complete"] * 4


@pytest.mark.parametrize("words, name, code", [
    ("params.json", "params.json", "import helper; helper.add(sys.argv[1])"),
    ("", "args.txt", "import helper; helper.add(os.environ['ARGS_FILE'])"),
    ("top.yaml", "top.yaml", "if later: open(sys.argv[1], 'a').write('x')"),
    ("--top-file top.yaml", "top.yaml", "if later: Path(args.top_file).write_text('x')"),
    ("", "top.yaml", "if later: open(os.environ['TOP'], 'a').write('x')"),
    ("", "top.yaml", "TOP = Path('top.yaml')\nif later: TOP.open('a').write('x')"),
])
def test_a_file_that_jobs_append_to_does_not_count_as_changed(ztune, words, name, code):
    ztune.write(name, "")
    ztune.write("helper.py", "def add(path): open(path, 'a').write('x')")
    ztune.write("train.py", f"""import argparse, sys
from pathlib import Path
{PROGRAM}
args = argparse.Namespace(top_file=sys.argv[-1])
later = os.environ['X'] != '500'
{code}""")
    run_study(ztune, spec(f"ARGS_FILE=args.txt TOP=top.yaml python3 train.py {words}", trials=3))
    assert states(ztune) == ["complete"] * 3 and (ztune.folder / name).read_text()


def test_data_and_files_chosen_by_a_parameter_may_change(ztune):
    names = ["conf/1.yaml", "conf/2.yaml", "conf/3.yaml", "train.json", "model.pt"]
    for name in [*names, "train.sh"]:
        ztune.write(name, SCRIPT)
    run_study(ztune, spec("sh train.sh --config conf/$X.yaml --data train.json model.pt",
                          parameters={"x": [1, 2, 3]}))
    for name in names:
        edit(ztune, name)
    os.utime(ztune.folder / "train.sh", (1, 1))
    ztune.run("resume", "--trials", "3")


def test_a_script_may_be_fixed_while_no_trial_has_a_value(ztune):
    ztune.write("train.sh", "exit 1")
    run_study(ztune, spec("sh train.sh"), expect=1)
    ztune.write("train.sh", SCRIPT)
    ztune.run("resume", "--trials", "3")
    assert states(ztune) == ["failed", "failed", "complete"]
    edit(ztune, "train.sh")
    ztune.run("resume", "--trials", "4", expect=2)


def test_a_moved_checkout_is_the_same_job(tmp_path):
    first, second = Ztune(tmp_path / "first"), Ztune(tmp_path / "second")
    first.write("train.sh", SCRIPT)
    first.write("sub/readme", "")
    run_study(first, spec("", job={"local": {"command": "sh ../train.sh", "workdir": "sub"}}))
    shutil.copytree(first.folder, second.folder)
    shutil.rmtree(first.folder)
    second.run("run", "spec.yaml", "--trials", "3")
    edit(second, "train.sh")
    assert "train.sh has changed" in second.run("resume", "--trials", "4", expect=2).stderr


def test_a_study_without_fingerprints_adopts_the_present_files(ztune):
    ztune.write("train.sh", SCRIPT)
    run_study(ztune, spec("sh train.sh"))
    with closing(sqlite3.connect(ztune.folder / "study.db")) as database, database:
        database.execute("UPDATE studies SET inputs = '{}'")
    edit(ztune, "train.sh")
    ztune.run("resume", "--trials", "3")
    edit(ztune, "train.sh")
    ztune.run("resume", "--trials", "4", expect=2)


def test_a_changed_patch_hook_is_refused(ztune):
    ztune.write("patch.sh", "cat")
    run_study(ztune, spec(SCRIPT, patch={"env": {"X": "${{ x }}"}, "exec": ["sh", "patch.sh"]}))
    edit(ztune, "patch.sh")
    assert "patch.sh has changed" in ztune.run("resume", "--trials", "3", expect=2).stderr


def test_a_changed_objective_hook_reads_every_log_again(ztune):
    ztune.write("read.sh", "echo 10")
    run_study(ztune, spec(SCRIPT, objective={"exec": ["sh", "read.sh"], "direction": "minimize"}))
    ztune.write("read.sh", "echo 1")
    ztune.run("resume", "--trials", "3")
    assert [trial["value"] for trial in ztune.report()["trials"]] == [1, 1, 1]


class ServerWithConfigMaps(FakeKubernetes):
    POD = {
        "containers": [
            {"name": "main", "command": ["train"],
             "envFrom": [{"configMapRef": {"name": "variables"}}, {"secretRef": {"name": "key"}}],
             "env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "team", "key": "a"}}}],
             "volumeMounts": [{"name": "code", "mountPath": "/code"}]},
            {"name": "logger", "envFrom": [{"configMapRef": {"name": "logging"}}]}],
        "volumes": [{"name": "code", "configMap": {"name": "scripts"}}]}

    def __init__(self):
        super().__init__()
        self.maps = {"variables": {"B": "1"}, "team": {"a": "1", "b": "1"},
                     "scripts": {"train.py": "1"}, "logging": {"C": "1"}}

    def act(self, method, url, body):
        if "/configmaps/" in url:
            return 200, {"data": self.maps[url.split("/")[-1]]}
        if url.endswith("/namespaces/default/jobs/base"):
            return 200, {**BASE_JOB, "spec": {"template": {"spec": self.POD}}}
        return super().act(method, url, body)


@pytest.fixture
def server(ztune):
    with ServerWithConfigMaps().serving() as fake:
        ztune.write("config", fake.kubeconfig())
        job = {"kubernetes": {**CLUSTER_SPEC["job"]["kubernetes"], "container": "main"}}
        run_study(ztune, {**CLUSTER_SPEC, "job": job, "confirm": 0})
        yield fake
        assert not any("secrets" in request.path for request in fake.requests)


@pytest.mark.parametrize("name, key, named", [
    ("scripts", "train.py", "train.py in the ConfigMap scripts"),
    ("variables", "NEW", "the ConfigMap variables"),
    ("team", "a", "a in the ConfigMap team"),
    ("team", "b", None),
    ("logging", "C", None)])
def test_a_changed_config_map_is_refused_if_the_program_gets_it(ztune, server, name, key, named):
    server.maps[name][key] = "2"
    errors = ztune.run("resume", "--trials", "3", expect=2 if named else 0).stderr
    assert not named or f"{named} has changed" in errors
    assert len(server.created) == (2 if named else 3)


def test_unreadable_config_maps_do_not_count_as_changed(ztune, server):
    server.faults.append(Fault("GET", "/configmaps/", 403, times=100))
    ztune.run("resume", "--trials", "3")


def test_a_config_map_that_changes_in_mid_study_pauses_it(ztune, server):
    def reads():
        return sum(request.path.endswith("/scripts") for request in server.requests)
    server.running = True
    process = ztune.start("resume", "--trials", "4")
    wait_for(lambda: len(server.created) == 3)
    server.maps["scripts"]["train.py"] = "2"
    before = reads()
    wait_for(lambda: reads() >= before + 2, 90)
    server.running = False
    assert "train.py in the ConfigMap scripts" in process.communicate()[1]
    assert process.returncode == 4 and len(server.created) == 3
