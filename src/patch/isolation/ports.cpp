#include "patch/isolation/steps.hpp"
#include "patch/shell/editor.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

namespace ztune::isolation {
namespace {

/// The default port of torch.distributed.
constexpr std::string_view torch_default_port = "29500";

std::string prefix_line(const shell::Invocation& invocation, const shell::Prefix& prefix) {
    std::string line = prefix.name;
    for (const shell::Field& field : invocation.options_of(prefix)) {
        line += " " + field.text;
    }
    return line;
}

bool needs_port(const DefaultPort* entry, const std::string& line, const RunSettings& run) {
    return entry != nullptr && !matches(std::string(entry->opt_out_regex), line) &&
           !run.is_shared(entry->option);
}

/// Writes a launcher's default port into its command, so that it can then be replaced.
void add_default_ports(const JobScan& scan, const RunSettings& run, JobParts& job) {
    std::map<std::size_t, shell::Editor> editors;
    for (const JobCommand& command : scan.commands()) {
        const shell::Invocation& invocation = *command.invocation;
        for (const shell::Prefix& prefix : invocation.layout.prefixes) {
            const std::string line = prefix_line(invocation, prefix);
            if (const DefaultPort* const entry = find_default_port(line);
                prefix.launcher && needs_port(entry, line, run)) {
                editors[command.process].insert_after(
                    invocation.fields[prefix.begin - 1],
                    {std::string(entry->option), std::string(torch_default_port)});
            }
        }
        if (const DefaultPort* const entry = find_default_port(command.line());
            needs_port(entry, command.line(), run) && entry->has_clients) {
            fail_shared(
                fmt::format("'{}' listens on its default port, so trials that run at once on "
                            "one machine would measure each other's servers",
                            base_name(command.program())),
                fmt::format("Write {} with a number into its command and into that of each "
                            "client, or set parallel: 1.",
                            entry->option),
                entry->option);
        }
    }
    for (const auto& [process, editor] : editors) {
        editor.apply(job.processes[process]);
    }
}

/// Returns the port in `29500`, `host:29500` or `tcp://host:29500`. Port 0 means any free one.
std::string parse_port(const JobValue& value) {
    return first_capture(R"((?:^|:)([1-9]\d{2,4})$)", value.text);
}

bool is_run_port(const std::string& port, const RunSettings& run) {
    const std::int64_t offset = parse_integer(port).value_or(0) - run.first_port.value_or(0);
    return offset >= 0 && offset < RunSettings::ports_per_run;
}

bool is_listening_port(const JobScan& scan, const JobValue& value) {
    if (value.is_unexported()) {
        return false;
    }
    const auto is_server = [](const JobCommand& command) {
        return command.is_program() && (command.invocation->is_in_background() ||
                                        find_default_port(command.line()) != nullptr);
    };
    // A port that no command of the job serves belongs to an outside server.
    const bool is_served = value.kind == ValueKind::variable
                               ? std::ranges::any_of(scan.commands(), is_server)
                               : value.command != nullptr && is_server(*value.command);
    return value.role == SettingRole::rendezvous_port ||
           (value.role == SettingRole::port && is_served);
}

/// Finds the port in a value, either as a port setting or in an address of this machine.
std::optional<Span> find_port(const JobValue& value, const std::string& port) {
    const std::string& text = value.text;
    const bool is_port = value.role == SettingRole::rendezvous_port ||
                         value.role == SettingRole::port ||
                         (value.kind == ValueKind::variable && value.name.ends_with("PORT"));
    if (is_port && parse_port(value) == port) {
        return Span{text.size() - port.size(), text.size()};
    }
    for (const std::string_view address : {"localhost:", "127.0.0.1:", "0.0.0.0:", "[::1]:"}) {
        const std::size_t at = text.find(std::string(address) + port);
        const std::size_t end = at + address.size() + port.size();
        if (at != std::string::npos && (end == text.size() || !is_digit(text[end]))) {
            return Span{end - port.size(), end};
        }
    }
    return std::nullopt;
}

void replace_port(const std::string& port, const std::string& new_port, JobScan& scan,
                  const RunSettings& run, JobParts& job) {
    // Variables come first among a process's values, so their uses change along with them.
    for (std::size_t i = 0; i < scan.values().size(); ++i) {
        for (std::size_t left = scan.values()[i].text.size(); left > 0; --left) {
            const JobValue& value = scan.values().at(i);
            const auto part = run.is_shared(value) ? std::nullopt : find_port(value, port);
            if (!part) {
                break;
            }
            edit_value(value, *part, new_port, job);
            scan = JobScan(job, *run.host);
        }
    }
}

} // namespace

void assign_ports(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes) {
    if (!run.first_port) {
        return;
    }
    const JobParts before = job;
    add_default_ports(scan, run, job);
    if (job != before) {
        scan = JobScan(job, *run.host);
    }
    std::map<std::string, std::string> names;
    for (const JobValue& value : scan.values()) {
        if (const std::string port = is_listening_port(scan, value) ? parse_port(value) : "";
            !port.empty() && !is_run_port(port, run) && !run.is_shared(value) &&
            !scan.path_context(value).is_sandboxed) {
            names.try_emplace(port, value.name);
        }
    }
    int next = *run.first_port;
    for (const auto& [port, name] : names) {
        if (next >= *run.first_port + RunSettings::ports_per_run) {
            fail_shared(fmt::format("the job has more than {} ports", RunSettings::ports_per_run),
                        "Set parallel: 1.", name);
        }
        replace_port(port, std::to_string(next), scan, run, job);
        add_change(changes,
                   {name, fmt::format("{} has the port {} in place of {}", name, next++, port)});
    }
}

} // namespace ztune::isolation
