"""Tests credentials. The `backend` fixture checks for leaked secrets after each test."""

from backend_setup import on
from backends import VALUE, grid
from cloud_backends import CLOUD
from fake_cloud_jobs import FakeRun
from fake_cloud_login import COMMANDS, secret


def in_turn(count):
    return {**grid(*range(1, count + 1)), "parallel": 1}


@on(*CLOUD)
def test_a_token_that_expires_in_mid_study_goes_unnoticed(backend):
    backend.login.set_lifetime(3)
    backend.fleet.script = lambda job, _: FakeRun(["start", f"value: {job.env['X']}"], 45)
    backend.write_spec("train", **in_turn(4))
    errors = backend.run("run", "spec.yaml", "-v")
    assert backend.outcomes() == [[1], [2], [3], [4]] and "warning" not in errors
    assert "POST" in errors or "PUT" in errors
    assert 2 <= len(backend.login.issued()) < len(backend.cloud.exchanges)
    backend.assert_ran_once()


@on(*CLOUD)
def test_a_token_that_ends_before_its_time_is_renewed_once(backend):
    def script(job, _):
        backend.login.revoke()
        return FakeRun([f"value: {job.env['X']}"], 10)
    backend.fleet.script = script
    backend.write_spec("train", **in_turn(2))
    errors = backend.run("run", "spec.yaml", "-v")
    assert backend.outcomes() == [[1], [2]] and "warning" not in errors
    # The search for orphans signs in by itself.
    assert backend.cloud.expired >= 2 and len(backend.login.issued()) == 1 + 3
    backend.assert_ran_once()


@on(*CLOUD)
def test_without_credentials_nothing_starts_and_the_commands_words_are_shown(backend):
    backend.login.set_broken(True)
    backend.write_spec(VALUE)
    errors = backend.run(expect=4)
    assert any(failure[:40] in errors for _, failure in COMMANDS.values())
    assert backend.cloud.exchanges == []
    backend.login.set_broken(False)
    backend.run()
    assert backend.outcomes() == [[500]]


@on("sagemaker")
def test_an_outdated_aws_command_gets_an_error_with_the_required_version(backend):
    backend.commands.intercept("aws", "echo 'aws: error: Invalid choice' >&2; exit 252")
    backend.write_spec(VALUE)
    errors = backend.run(expect=4)
    assert "Invalid choice" in errors and "AWS CLI 2.9 or later" in errors


@on(*CLOUD)
def test_a_login_that_lapses_pauses_the_study_and_resume_goes_on(backend):
    name = backend.start_held()
    backend.login.set_broken(True)
    backend.login.revoke()
    assert "resume" in backend.finish(expect=4)
    assert backend.queue() == [name]
    backend.login.set_broken(False)
    backend.release()
    backend.run("resume")
    assert backend.outcomes() == [[500]]
    backend.assert_clean()


@on(*CLOUD)
def test_credentials_in_the_environment_need_no_command(backend):
    backend.ztune.env.update(backend.variables())
    backend.write_spec(VALUE)
    backend.run("run", "spec.yaml", "-v")
    assert backend.outcomes() == [[500]] and backend.commands.calls(*COMMANDS) == []


@on("vertex", "sagemaker")
def test_the_other_usual_variables_work_too(backend):
    new = backend.login.issue(session=False)
    backend.ztune.env.update(GOOGLE_OAUTH_ACCESS_TOKEN=new.name, AWS_ACCESS_KEY_ID=new.name,
                             AWS_SECRET_ACCESS_KEY=new.key)
    backend.study(VALUE)
    assert backend.outcomes() == [[500]] and backend.commands.calls(*COMMANDS) == []


@on("vertex", "sagemaker")
def test_expired_credentials_in_the_environment_pause_the_study(backend):
    backend.ztune.env.update(backend.variables())
    backend.start_held()
    backend.login.set_broken(True)
    backend.login.revoke()
    backend.finish(expect=4)
    backend.ztune.env.update(backend.variables())
    backend.release()
    backend.run("resume")
    assert backend.outcomes() == [[500]]
    backend.assert_clean()


@on("azureml")
def test_a_service_principal_signs_in_again(backend):
    backend.ztune.env.update(backend.variables())
    backend.start_held()
    backend.login.revoke()
    backend.release()
    backend.finish()
    # The search for orphans signs in by itself.
    assert backend.outcomes() == [[500]] and backend.cloud.calls["token"] == 1 + 2


@on("azureml")
def test_a_wrong_client_secret_shows_the_services_error(backend):
    backend.ztune.env.update(backend.variables(), AZURE_CLIENT_SECRET=secret())
    backend.write_spec(VALUE)
    assert "AADSTS7000215" in backend.run("run", "spec.yaml", "-v", expect=4)


@on("azureml")
def test_a_signed_url_that_expires_is_fetched_again(backend):
    backend.cloud.url_lifetime = 30
    backend.fleet.script = lambda job, _: FakeRun(["start", "value: 1"], 120)
    backend.write_spec("train")
    errors = backend.run("run", "spec.yaml", "-v")
    assert backend.log(backend.trials()[0]) == "start\nvalue: 1\n" and "warning" not in errors
