#include "patch/isolation/file_utilities.hpp"

#include "util/regex_cache.hpp"

#include <array>

namespace ztune::isolation {
namespace {

constexpr std::array file_utilities{
    FileUtility{
        "^(mkdir|rm|rmdir|chmod|chown) |^find .* -(delete|exec rm)|^(aws s3|gsutil( -\\S+)*|"
        "gcloud storage) rm ",
        PathAccess::prepares, PathAccess::prepares},
    FileUtility{"^(tee|touch|truncate|mv) |^sed (.* )?-i", PathAccess::writes, PathAccess::writes},
    FileUtility{
        "^(cp|ln|install|rsync|scp|rclone|azcopy) |^(aws s3|gsutil( -\\S+)*|gcloud storage) "
        "(cp|sync|rsync|mv) ",
        PathAccess::reads, PathAccess::writes},
    FileUtility{"^tar (.* )?-?[a-z]*c[a-z]*f ", PathAccess::reads, PathAccess::writes,
                " -?[a-z]*f (\\S+)"},
    FileUtility{"^zip ", PathAccess::reads, PathAccess::writes, "^zip (?:-\\S+ )*(\\S+)"},
    FileUtility{R"(^(source|\.) )", PathAccess::reads, PathAccess::reads},
};

} // namespace

const FileUtility* find_utility(const JobCommand& command) {
    const std::string line = command.line();
    const auto* const found = std::ranges::find_if(file_utilities, [&](const FileUtility& one) {
        return matches(std::string(one.command), line);
    });
    return found == file_utilities.end() ? nullptr : found;
}

std::size_t target_field(const JobCommand& command) {
    const shell::Fields& fields = command.invocation->fields;
    if (const FileUtility* const utility = find_utility(command);
        utility != nullptr && !utility->target_regex.empty()) {
        const std::string word = first_capture(std::string(utility->target_regex), command.line());
        return static_cast<std::size_t>(std::ranges::find(fields, word, &shell::Field::text) -
                                        fields.begin());
    }
    std::size_t at = fields.size() - 1;
    while (at > command.invocation->layout.program &&
           (shell::is_option(fields[at].text) ||
            matches("^--(ex|in)clude$|^--(region|profile|acl|endpoint-url|storage-class)$",
                    fields[at - 1].text))) {
        --at;
    }
    return at;
}

} // namespace ztune::isolation
