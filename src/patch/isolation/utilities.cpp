#include "patch/isolation/utilities.hpp"

#include "util/matching.hpp"

#include <array>

namespace ztune::isolation {
namespace {

constexpr std::array utilities{
    Utility{"^(mkdir|rm|rmdir|chmod|chown) |^find .* -(delete|exec rm)|^(aws s3|gsutil( -\\S+)*|"
            "gcloud storage) rm ",
            Access::prepares, Access::prepares},
    Utility{"^(tee|touch|truncate|mv) |^sed (.* )?-i", Access::writes, Access::writes},
    Utility{"^(cp|ln|install|rsync|scp|rclone|azcopy) |^(aws s3|gsutil( -\\S+)*|gcloud storage) "
            "(cp|sync|rsync|mv) ",
            Access::reads, Access::writes},
    Utility{"^tar (.* )?-?[a-z]*c[a-z]*f ", Access::reads, Access::writes, " -?[a-z]*f (\\S+)"},
    Utility{"^zip ", Access::reads, Access::writes, "^zip (?:-\\S+ )*(\\S+)"},
    Utility{R"(^(source|\.) )", Access::reads, Access::reads},
};

} // namespace

const Utility* utility_of(const Command& command) {
    const std::string line = command.line();
    const auto* const found = std::ranges::find_if(
        utilities, [&](const Utility& one) { return matches(std::string(one.command), line); });
    return found == utilities.end() ? nullptr : found;
}

std::size_t target_field(const Command& command) {
    const shell::Fields& fields = command.invocation->fields;
    if (const Utility* const utility = utility_of(command);
        utility != nullptr && !utility->target_word.empty()) {
        const std::string word = captured(std::string(utility->target_word), command.line());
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
