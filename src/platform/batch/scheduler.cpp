#include "platform/batch/scheduler.hpp"

#include "util/unicode.hpp"

#include <cmath>

namespace ztune::batch {

Fault Scheduler::to_fault(const ShellResult& reply) const {
    constexpr int not_found = 127;
    if (reply.fault) {
        return *reply.fault;
    }
    const std::string text = excerpt(join(split(reply.output, "\r\n"), "; "), 600);
    if (reply.exit_code == not_found) {
        return {Fault::Kind::credentials, "the scheduler's commands are not on PATH: " + text};
    }
    // Only an error message proves that the scheduler refused. A killed command prints none.
    if (text.empty() ||
        (reply.exit_code > not_found && contains_any_phrase(text, {"killed", "terminated"}))) {
        return {Fault::Kind::transient,
                fmt::format("a call to the scheduler ended with exit code {}", reply.exit_code)};
    }
    return {classify_error(reply.output), text};
}

const Scheduler& scheduler_of(SchedulerKind kind) {
    return kind == SchedulerKind::slurm ? slurm_scheduler() : pbs_scheduler();
}

std::string_view job_number(std::string_view id) {
    return id.substr(0, id.find_first_of(".;"));
}

std::string original_job_name(const std::string& name, const fs::path& output_file) {
    return output_file.filename() == output_file_name
               ? output_file.parent_path().filename().string()
               : name;
}

Strings split_fields(std::string_view text, char separator) {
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

std::optional<Duration> parse_clock_time(std::string_view text, std::int64_t unit) {
    constexpr std::size_t max_digits = 8;
    const Strings fields = split_fields(text, ':');
    std::int64_t count = 0;
    for (const std::string& field : fields) {
        if (fields.size() > 3 || !is_digits(field) || field.size() > max_digits) {
            return std::nullopt;
        }
        count = (count * 60) + parse_integer(field).value_or(0);
    }
    return std::chrono::seconds(count * unit);
}

std::int64_t parse_size_kib(std::string_view text, double unit) {
    constexpr double largest = 1e18;
    const DecimalPrefix number = parse_decimal_prefix(text);
    const std::string suffix = lower(text.substr(number.length, 1));
    if (const std::size_t power = std::string_view("bkmgtp").find(suffix);
        !suffix.empty() && power != std::string_view::npos) {
        unit = std::pow(1024.0, static_cast<double>(power));
    }
    return static_cast<std::int64_t>(std::clamp(number.number * unit / 1024, 0.0, largest));
}

int parse_count(std::string_view text) {
    constexpr std::int64_t max_count = 1'000'000'000;
    return static_cast<int>(
        std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, max_count));
}

} // namespace ztune::batch
