"""Credentials. That none of them leaks is checked as each test's site closes."""

from cloud_sites import CLOUD
from fake_cloud_jobs import Play
from fake_cloud_login import COMMANDS, secret
from opening import on
from sites import VALUE, grid


def in_turn(count):
    return {**grid(*range(1, count + 1)), "parallel": 1}


@on(*CLOUD)
def test_a_token_that_expires_in_mid_study_goes_unnoticed(site):
    site.login.set_lifetime(3)
    site.fleet.script = lambda job, _: Play(["start", f"value: {job.env['X']}"], 45)
    site.write_spec("train", **in_turn(4))
    errors = site.run("run", "spec.yaml", "-v")
    assert site.outcomes() == [[1], [2], [3], [4]] and "warning" not in errors
    assert "POST" in errors or "PUT" in errors
    assert 2 <= len(site.login.issued()) < len(site.cloud.exchanges)
    site.assert_ran_once()


@on(*CLOUD)
def test_a_token_that_ends_before_its_time_is_renewed_once(site):
    def script(job, _):
        site.login.revoke()
        return Play([f"value: {job.env['X']}"], 10)
    site.fleet.script = script
    site.write_spec("train", **in_turn(2))
    errors = site.run("run", "spec.yaml", "-v")
    assert site.outcomes() == [[1], [2]] and "warning" not in errors
    # The search for orphans signs in by itself.
    assert site.cloud.expired >= 2 and len(site.login.issued()) == 1 + 3
    site.assert_ran_once()


@on(*CLOUD)
def test_without_credentials_nothing_starts_and_the_commands_words_are_shown(site):
    site.login.set_broken(True)
    site.write_spec(VALUE)
    errors = site.run(expect=4)
    assert any(failure[:40] in errors for _, failure in COMMANDS.values())
    assert site.cloud.exchanges == []
    site.login.set_broken(False)
    site.run()
    assert site.outcomes() == [[500]]


@on("sagemaker")
def test_an_aws_command_that_is_too_old_is_told_the_version_that_works(site):
    site.commands.intercept("aws", "echo 'aws: error: Invalid choice' >&2; exit 252")
    site.write_spec(VALUE)
    errors = site.run(expect=4)
    assert "Invalid choice" in errors and "AWS CLI 2.9 or later" in errors


@on(*CLOUD)
def test_a_login_that_lapses_pauses_the_study_and_resume_goes_on(site):
    name = site.start_held()
    site.login.set_broken(True)
    site.login.revoke()
    assert "resume" in site.finish(expect=4)
    assert site.queue() == [name]
    site.login.set_broken(False)
    site.release()
    site.run("resume")
    assert site.outcomes() == [[500]]
    site.assert_clean()


@on(*CLOUD)
def test_credentials_in_the_environment_need_no_command(site):
    site.ztune.env.update(site.variables())
    site.write_spec(VALUE)
    site.run("run", "spec.yaml", "-v")
    assert site.outcomes() == [[500]] and site.commands.calls(*COMMANDS) == []


@on("vertex", "sagemaker")
def test_the_other_usual_variables_work_too(site):
    new = site.login.issue(session=False)
    site.ztune.env.update(GOOGLE_OAUTH_ACCESS_TOKEN=new.name, AWS_ACCESS_KEY_ID=new.name,
                          AWS_SECRET_ACCESS_KEY=new.key)
    site.study(VALUE)
    assert site.outcomes() == [[500]] and site.commands.calls(*COMMANDS) == []


@on("vertex", "sagemaker")
def test_expired_credentials_in_the_environment_pause_the_study(site):
    site.ztune.env.update(site.variables())
    site.start_held()
    site.login.set_broken(True)
    site.login.revoke()
    site.finish(expect=4)
    site.ztune.env.update(site.variables())
    site.release()
    site.run("resume")
    assert site.outcomes() == [[500]]
    site.assert_clean()


@on("azureml")
def test_a_service_principal_signs_in_again(site):
    site.ztune.env.update(site.variables())
    site.start_held()
    site.login.revoke()
    site.release()
    site.finish()
    # The search for orphans signs in by itself.
    assert site.outcomes() == [[500]] and site.cloud.calls["token"] == 1 + 2


@on("azureml")
def test_a_wrong_client_secret_is_told_by_the_services_words(site):
    site.ztune.env.update(site.variables(), AZURE_CLIENT_SECRET=secret())
    site.write_spec(VALUE)
    assert "AADSTS7000215" in site.run("run", "spec.yaml", "-v", expect=4)


@on("azureml")
def test_a_signed_url_that_expires_is_fetched_again(site):
    site.cloud.url_lifetime = 30
    site.fleet.script = lambda job, _: Play(["start", "value: 1"], 120)
    site.write_spec("train")
    errors = site.run("run", "spec.yaml", "-v")
    assert site.log(site.trials()[0]) == "start\nvalue: 1\n" and "warning" not in errors
