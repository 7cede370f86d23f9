#include "platform/platform.hpp"

#include "io/process.hpp"

namespace ztune {

std::string Platform::database_origin(const fs::path& database) const {
    // The same path on two hosts is two databases.
    return hashed_origin(host_name(), database);
}

std::string Platform::hashed_origin(const std::string& host, const fs::path& database) {
    return fmt::format("z{:016x}", stable_hash(host + ":" + database.string()));
}

std::string dns_label(std::string_view text, std::size_t max_length) {
    std::string label = lower(text);
    std::ranges::replace_if(label, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
    label = join(split(label, "-"), "-");
    label = ((label.empty() || is_digit(label[0]) ? "z" : "") + label).substr(0, max_length);
    return label.substr(0, label.find_last_not_of('-') + 1);
}

std::string exported_job_name(const BaseJob& base, const std::string& study_name) {
    constexpr std::size_t max_stem_length = 34;
    const std::string& name =
        (base.location.has("name") ? base.location : base.job["metadata"])["name"].text();
    return dns_label(name.empty() || contains(name, "${{") ? study_name : name, max_stem_length) +
           "-tuned";
}

} // namespace ztune
