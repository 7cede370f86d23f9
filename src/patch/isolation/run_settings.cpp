#include "patch/isolation/run_settings.hpp"

#include "util/error.hpp"

namespace ztune::isolation {

bool RunSettings::is_shared(std::string_view name) const {
    return std::ranges::any_of(shared->names, [&](const std::string& one) {
        // `--out` and the variable OUT are different settings.
        const auto is_variable = [](std::string_view text) {
            return is_identifier(text) && text == upper(text);
        };
        return is_same_setting(one, name) &&
               (is_variable(one) || !is_variable(name) || !one.starts_with('-')) &&
               !(is_variable(one) && name.starts_with('-'));
    });
}

bool RunSettings::is_shared(const JobValue& value) const {
    return !shared->names.empty() &&
           (is_shared(value.name) || has(shared->names, value.text) ||
            std::ranges::any_of(value.variables(),
                                [&](const std::string& name) { return has(shared->names, name); }));
}

void add_change(Changes& changes, Change change) {
    if (!has(changes, change)) {
        changes.push_back(std::move(change));
    }
}

void fail_shared(std::string_view problem, std::string_view remedy, std::string_view name) {
    const bool is_plain =
        std::ranges::all_of(name, [](char c) { return is_name_char(c) || is_any(c, "-+./"); });
    fail("{}.\n  {}\n  If the trials and the base job may share it, add this line to the spec:\n"
         "    shared: [{}]",
         problem, remedy, is_plain ? std::string(name) : Json(name).dump());
}

} // namespace ztune::isolation
