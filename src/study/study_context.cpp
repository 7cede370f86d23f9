#include "study/study_context.hpp"

#include "platform/platform.hpp"

namespace ztune {
namespace {

bool share_a_device(const std::string& one, const std::string& other) {
    const Strings devices = split(other, ",");
    return std::ranges::any_of(split(one, ","),
                               [&](const std::string& device) { return has(devices, device); });
}

} // namespace

StudyContext::StudyContext(StudyDeps deps)
    : StudyDeps(std::move(deps)), origin(spec->platform->database_origin(store->path())),
      writer(*store, study->id), pruner(*spec, study->trials) {}

int StudyContext::parallelism() const {
    const Strings& gpus = spec->traits.gpu_pool;
    return gpus.empty() ? study->parallel
                        : std::min(study->parallel, static_cast<int>(gpus.size()));
}

Run StudyContext::next_run(const Trial& trial, int repeat, Time now) const {
    Run run;
    run.repeat = repeat;
    run.attempt = static_cast<int>(std::ranges::count(trial.runs, repeat, &Run::repeat));
    run.job = job_name(study->name, study->id + name_suffix, trial.number, repeat, run.attempt);
    run.submitted = now;
    return run;
}

bool StudyContext::assign_gpus(Run& run) {
    const Strings& gpus = spec->traits.gpu_pool;
    if (has(gpus, run.devices)) {
        return true;
    }
    assigned_gpus.erase(run.job);
    run.devices.clear();
    // An entry that is listed twice can be assigned twice. The least used entry is chosen first.
    std::ptrdiff_t fewest = std::ssize(gpus);
    Strings taken = gpus_taken && !gpus.empty() ? gpus_taken() : Strings{};
    for (const auto& [job, devices] : assigned_gpus) {
        taken.push_back(devices);
    }
    for (const std::string& entry : gpus) {
        const auto users = std::ranges::count_if(
            taken, [&](const std::string& devices) { return share_a_device(devices, entry); });
        if (users < std::min(fewest, std::ranges::count(gpus, entry))) {
            fewest = users;
            run.devices = entry;
        }
    }
    run.gpus = static_cast<int>(split(run.devices, ",").size());
    if (run.gpus > 0) {
        assigned_gpus[run.job] = run.devices;
    }
    return gpus.empty() || run.gpus > 0;
}

} // namespace ztune
