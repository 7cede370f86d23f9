#include "spec/job_section.hpp"

#include "spec/readers.hpp"
#include "util/files.hpp"

namespace ztune {

std::string to_template_text(const Yaml& node, const Spec& spec) {
    to_template(node, spec);
    return to_text(node);
}

void read_name_or_file(const SpecSection& section, std::string_view advice, const fs::path& folder,
                       std::string& name, fs::path& file) {
    if (section.find("file") == nullptr) {
        section.require("name", advice, [&](const Yaml& node) {
            name = to_text(node);
            if (name.empty()) {
                fail("the name is empty");
            }
        });
    } else if (section.find("name") != nullptr) {
        section.add_error("file", section.path() + " has both name and file; keep one");
    }
    section.read("file", [&](const Yaml& node) { file = resolve_path(folder, to_text(node)); });
}

bool is_relative_to_spec(std::string_view path) {
    return !path.starts_with('/') && !path.starts_with('~');
}

void read_job(const SpecSection& top, const std::vector<JobSection>& sections,
              const fs::path& folder, Spec& spec) {
    Strings names;
    std::ranges::transform(sections, std::back_inserter(names), &JobSection::name);
    top.require("job", "the job to tune, under one of " + join(names, ", "), [&](const Yaml& node) {
        const std::size_t errors_before = top.diagnostics().error_count();
        const SpecSection job(node, "job", names, top.diagnostics());
        Strings given;
        for (const auto& [name, keys, read] : sections) {
            if (const Yaml* const settings = job.find(name)) {
                read(SpecSection(*settings, "job." + name, keys, top.diagnostics()), folder, spec);
                given.push_back(name);
            }
        }
        if (given.size() > 1) {
            fail("it has both {} and {}; keep exactly one back end", given[0], given[1]);
        }
        if (given.empty() && top.diagnostics().error_count() == errors_before) {
            fail("it needs one back end, which is one of {}; see ztune-backends(7)",
                 join(names, ", "));
        }
    });
}

} // namespace ztune
