#include "platform/inspection.hpp"

#include "spec/yaml_quoting.hpp"

namespace ztune {

std::string InitRequest::path_in_spec(const fs::path& path) const {
    const bool use_relative = relative_if_below(spec_folder, folder).is_relative();
    std::string text = path.string();
    if (path.is_relative() && spec_folder != folder) {
        const fs::path absolute = fs::weakly_canonical(folder / path);
        text = use_relative ? absolute.lexically_relative(spec_folder) : absolute;
    }
    return text.starts_with('~') ? "./" + text : text;
}

bool looks_like_script(const fs::path& file, std::string_view text) {
    return text.starts_with("#!") || in_word_list(lower(file.extension().string()),
                                                  ".sh .bash .sbatch .slurm .pbs .qsub .job");
}

std::string format_job_section(const std::string& name, const Json& keys) {
    std::string section = fmt::format("job:\n  {}:\n", name);
    for (const auto& [key, value] : keys.members()) {
        if (!value.text().empty()) {
            section += fmt::format("    {}: {}\n", key, yaml_string(value.text()));
        }
    }
    return section;
}

} // namespace ztune
