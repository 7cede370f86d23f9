#include "patch/isolation/ports.hpp"

#include "patch/shell/editor.hpp"
#include "util/error.hpp"
#include "util/matching.hpp"
#include "util/numbers.hpp"

namespace ztune::isolation {
namespace {

using Kind = Mention::Kind;

/// The port of torch.distributed, unless another is given.
constexpr std::string_view usual_port = "29500";

std::string line_of(const shell::Invocation& invocation, const shell::Stage& stage) {
    std::string line = stage.name;
    for (std::size_t at = stage.begin; at < stage.end; ++at) {
        line += " " + invocation.fields[at].text;
    }
    return line;
}

bool needs_port(const DefaultPort* entry, const std::string& line, const Request& request) {
    return entry != nullptr && !matches(std::string(entry->unless), line) &&
           !request.shares(entry->option);
}

/// Writes a launcher's default port into its command, so that it can then be replaced.
void spell_out_ports(const Scan& scan, const Request& request, Job& job) {
    std::map<std::size_t, shell::Editor> editors;
    for (const Command& command : scan.commands()) {
        const shell::Invocation& invocation = *command.invocation;
        for (const shell::Stage& stage : invocation.layout.stages) {
            const std::string line = line_of(invocation, stage);
            if (const DefaultPort* const entry = find_default_port(line);
                stage.launcher && needs_port(entry, line, request)) {
                editors[command.slot].insert_after(
                    invocation.fields[stage.begin - 1],
                    {std::string(entry->option), std::string(usual_port)});
            }
        }
        if (const DefaultPort* const entry = find_default_port(command.line());
            needs_port(entry, command.line(), request) && entry->has_clients) {
            refuse(fmt::format("'{}' listens on its default port, so trials that run at once on "
                               "one machine would measure each other's servers",
                               base_name(command.program())),
                   fmt::format("Write {} with a number into its command and into that of each "
                               "client, or set parallel: 1.",
                               entry->option),
                   entry->option);
        }
    }
    for (const auto& [slot, editor] : editors) {
        editor.apply(job.slots[slot]);
    }
}

/// Returns the port in `29500`, `host:29500` or `tcp://host:29500`. Port 0 means any free one.
std::string port_in(const Mention& mention) {
    return captured(R"((?:^|:)([1-9]\d{2,4})$)", mention.text);
}

bool is_own(const std::string& port, const Request& request) {
    const std::int64_t offset = parse_integer(port).value_or(0) - request.first_port.value_or(0);
    return offset >= 0 && offset < Request::ports_per_run;
}

bool listens(const Scan& scan, const Mention& mention) {
    if (mention.kind == Kind::variable && !mention.exported) {
        return false;
    }
    const auto is_server = [](const Command& command) {
        return command.is_program() &&
               (command.is_in_background() || find_default_port(command.line()) != nullptr);
    };
    // Otherwise the port is that of a server outside the job.
    const bool is_served = mention.kind == Kind::variable
                               ? std::ranges::any_of(scan.commands(), is_server)
                               : mention.command != nullptr && is_server(*mention.command);
    return mention.role == Role::rendezvous_port || (mention.role == Role::port && is_served);
}

/// Returns where the mention has this port, as its value or in an address of this machine.
std::optional<Span> find_port(const Mention& mention, const std::string& port) {
    const std::string& text = mention.text;
    const bool is_port = mention.role == Role::rendezvous_port || mention.role == Role::port ||
                         (mention.kind == Kind::variable && mention.name.ends_with("PORT"));
    if (is_port && port_in(mention) == port) {
        return Span{text.size() - port.size(), text.size()};
    }
    for (const std::string_view host : {"localhost:", "127.0.0.1:", "0.0.0.0:", "[::1]:"}) {
        const std::size_t at = text.find(std::string(host) + port);
        const std::size_t end = at + host.size() + port.size();
        if (at != std::string::npos && (end == text.size() || !is_digit(text[end]))) {
            return Span{end - port.size(), end};
        }
    }
    return std::nullopt;
}

void replace_port(const std::string& port, const std::string& own, Scan& scan,
                  const Request& request, Job& job) {
    // Variables come first among a slot's mentions, so their uses change with them.
    for (std::size_t i = 0; i < scan.mentions().size(); ++i) {
        for (std::size_t left = scan.mentions()[i].text.size(); left > 0; --left) {
            const Mention& mention = scan.mentions().at(i);
            const auto part = request.shares(mention) ? std::nullopt : find_port(mention, port);
            if (!part) {
                break;
            }
            edit_mention(mention, *part, own, job);
            scan = Scan(job, *request.site);
        }
    }
}

} // namespace

void separate_ports(Scan& scan, const Request& request, Job& job, Changes& changes) {
    if (!request.first_port) {
        return;
    }
    const Job before = job;
    spell_out_ports(scan, request, job);
    if (job != before) {
        scan = Scan(job, *request.site);
    }
    std::map<std::string, std::string> names;
    for (const Mention& mention : scan.mentions()) {
        if (const std::string port = listens(scan, mention) ? port_in(mention) : "";
            !port.empty() && !is_own(port, request) && !request.shares(mention) &&
            !scan.location_of(mention).confined) {
            names.try_emplace(port, mention.name);
        }
    }
    int next = *request.first_port;
    for (const auto& [port, name] : names) {
        if (next >= *request.first_port + Request::ports_per_run) {
            refuse(fmt::format("the job has more than {} ports", Request::ports_per_run),
                   "Set parallel: 1.", name);
        }
        replace_port(port, std::to_string(next), scan, request, job);
        note_change(changes,
                    {name, fmt::format("{} has the port {} in place of {}", name, next++, port)});
    }
}

} // namespace ztune::isolation
