#include "platform/cloud/platform.hpp"

namespace ztune::cloud {
namespace {

/// Returns a run's version of a storage URI. It is a sibling of the base job's folder and not a
/// child, since a service may copy the entire folder to the machine before a job starts. The root
/// of a bucket or datastore has no siblings, so it gets a child.
std::string per_run_uri(const std::string& location, bool is_file, const std::string& tag) {
    constexpr const char* root =
        R"(\A(azureml://(.*/)?datastores/[^/]+/paths|https://[^/]+/[^/]+|\w+://[^/]+)\z)";
    const std::string path = location.substr(0, location.find_last_not_of('/') + 1);
    const std::string slashes = location.substr(path.size());
    if (matches(root, path)) {
        return path + "/" + tag + slashes;
    }
    const std::size_t dot = path.rfind('.');
    const std::size_t cut =
        is_file && dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
    return path.substr(0, cut) + "-" + tag + path.substr(cut) + slashes;
}

} // namespace

void CloudPlatform::isolate_fields(const isolation::RunSettings& run, Json& job,
                                   isolation::IsolationResult& result) const {
    if (run.shared->all) {
        return;
    }
    for (const SharedField& field : make_schema(settings_.kind)->shared_fields(job)) {
        const Json value = job.at(field.pointer);
        // SageMaker's SDK puts a hyperparameter in quotes.
        const std::string old = replace_all(value.text(), "\"", "");
        if ((old.empty() && value.members().empty()) || contains(old, run.job_name) ||
            run.is_shared(field.name) || has(run.shared->names, old)) {
            continue;
        }
        if (field.use == FieldUse::inseparable) {
            isolation::fail_shared(field.problem, field.remedy, field.name);
        }
        if (field.use == FieldUse::publishing) {
            job.erase_at(field.pointer);
            add_change(result.changes,
                       {field.name, field.name + " does not register the trial's model or data"});
            continue;
        }
        const bool is_name = field.use == FieldUse::run_name;
        const std::string unique =
            is_name ? run.tag() : per_run_uri(old, field.use == FieldUse::file, run.tag());
        job.ensure(field.pointer) = replace_all(value.text(), old, unique);
        add_change(result.changes,
                   {field.name, fmt::format("{} is {} in place of {}", field.name, unique, old)});
        if (!is_name &&
            std::ranges::count(result.outputs, unique, &isolation::MovedPath::moved) == 0) {
            result.outputs.push_back({field.name, old, unique, field.use == FieldUse::file});
        }
    }
}

} // namespace ztune::cloud
