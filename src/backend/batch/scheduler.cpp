#include "backend/batch/scheduler.hpp"

#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune::batch {

Fault Scheduler::fault_of(const Reply& reply) const {
    constexpr int not_found = 127;
    if (reply.fault) {
        return *reply.fault;
    }
    const std::string text = excerpt(join(split(reply.output, "\r\n"), "; "), 600);
    if (reply.code == not_found) {
        return {Fault::Kind::credentials, "the scheduler's commands are not on PATH: " + text};
    }
    // Only its own words prove that a scheduler refused: a command that is killed has none.
    if (text.empty() || (reply.code > not_found && says(text, {"killed", "terminated"}))) {
        return {Fault::Kind::passing,
                fmt::format("a call to the scheduler ended with exit code {}", reply.code)};
    }
    return {read_refusal(reply.output), text};
}

const Scheduler& scheduler_of(Kind kind) {
    return kind == Kind::slurm ? slurm() : pbs();
}

std::string_view job_number(std::string_view id) {
    return id.substr(0, id.find_first_of(".;"));
}

std::string own_name(const std::string& name, const fs::path& notes_file) {
    return notes_file.filename() == notes_file_name ? notes_file.parent_path().filename().string()
                                                    : name;
}

bool says(std::string_view text, std::initializer_list<std::string_view> phrases) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(
        phrases, [&](std::string_view phrase) { return contains(lowered, lower(phrase)); });
}

Strings fields_of(std::string_view text, char separator) {
    Strings fields(1);
    for (const char c : text) {
        if (c == separator) {
            fields.emplace_back();
        } else {
            fields.back() += c;
        }
    }
    return fields;
}

std::optional<Duration> read_clock(std::string_view text, std::int64_t unit) {
    constexpr std::size_t most_digits = 8;
    const Strings fields = fields_of(text, ':');
    std::int64_t count = 0;
    for (const std::string& field : fields) {
        if (fields.size() > 3 || !is_digits(field) || field.size() > most_digits) {
            return std::nullopt;
        }
        count = (count * 60) + parse_integer(field).value_or(0);
    }
    return std::chrono::seconds(count * unit);
}

std::int64_t read_size(std::string_view text, double unit) {
    constexpr double largest = 1e18;
    const LeadingDecimal number = leading_decimal(text);
    const std::string suffix = lower(text.substr(number.length, 1));
    if (const std::size_t power = std::string_view("bkmgtp").find(suffix);
        !suffix.empty() && power != std::string_view::npos) {
        unit = std::pow(1024.0, static_cast<double>(power));
    }
    return static_cast<std::int64_t>(std::clamp(number.number * unit / 1024, 0.0, largest));
}

int read_count(std::string_view text) {
    constexpr std::int64_t most = 1'000'000'000;
    return static_cast<int>(std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, most));
}

} // namespace ztune::batch
