#include "platform/local/format.hpp"

#include "platform/local/platform.hpp"
namespace ztune::local {

std::vector<ProcessSpec> LocalFormat::processes(const Json& job) const {
    if (job["command"].text().empty() && job["command"].items().empty()) {
        fail("the job has no command");
    }
    ProcessSpec slot;
    slot.label = "the local command";
    slot.is_script = job["command"].is_string();
    slot.command = slot.is_script ? Strings{job["command"].text()} : job["command"].texts();
    for (const auto& [name, value] : job["env"].members()) {
        slot.env.push_back({name, value.text(), value.is_null() || value == Json(false)});
    }
    return {slot};
}

void LocalFormat::set_processes(const std::vector<ProcessSpec>& slots, Json& job) const {
    const ProcessSpec& slot = slots.at(0);
    job.member("command") = slot.is_script ? Json(slot.command.at(0)) : Json(slot.command);
    for (const ProcessSpec::EnvVar& variable : slot.env) {
        job.member("env").member(variable.name) =
            variable.removed ? Json(false) : Json(variable.text);
    }
}

Json to_spec_form(Json job) {
    for (auto& [name, value] : job.member("env").members()) {
        value = value == Json(false) ? Json() : value;
    }
    if (job["env"].members().empty()) {
        job.erase("env");
    }
    return job;
}

void LocalPlatform::check_job(const Json& job) const {
    const auto is_nested = [](const Json& json) { return json.is_array() || json.is_object(); };
    for (const auto& [key, value] : job.members()) {
        if (!one_of(key, {"command", "env", "workdir"})) {
            fail("a local job has only command, env and workdir, not '{}'", key);
        }
    }
    if (std::ranges::any_of(job["command"].items(),
                            [&](const Json& word) { return is_nested(word) || word.is_null(); })) {
        fail("the command must be text or a list of words");
    }
    if (!(job["env"].is_object() || job["env"].is_null()) ||
        std::ranges::any_of(job["env"].members(),
                            [&](const auto& entry) { return is_nested(entry.value); })) {
        fail("the env must be a map of names to values");
    }
}

BaseJob LocalPlatform::load_base_job() const {
    std::error_code error;
    const std::filesystem::path workdir = std::filesystem::canonical(settings_.workdir, error);
    if (error || !std::filesystem::is_directory(workdir)) {
        fail("job.local.workdir: {} is not a folder", settings_.workdir.string());
    }
    return {Json::object({{"command", settings_.command},
                          {"env", settings_.env},
                          {"workdir", replace_all(workdir.string(), "${{", "$${{")}}),
            Json::object(), true};
}

void LocalPlatform::check_can_run(const BaseJob& base) const {
    const std::string workdir = Template::parse(base.job["workdir"].text()).evaluate({}).text();
    if (std::error_code ignored; !std::filesystem::is_directory(workdir, ignored)) {
        fail("the study's jobs run in {}, which is gone; if it was moved, go on with 'ztune run "
             "SPEC'",
             workdir);
    }
}

} // namespace ztune::local
