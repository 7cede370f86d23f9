#pragma once

#include "patch/isolation/job_values.hpp"

#include <deque>

namespace ztune::isolation {

/// Lists all the commands and values of a job. Editing a value does not change the number or the
/// order of the values, so an index stays valid in a new scan.
class JobScan {
public:
    JobScan(const JobParts& job, const JobHost& host);

    [[nodiscard]] const std::deque<JobCommand>& commands() const { return commands_; }
    [[nodiscard]] const std::vector<JobValue>& values() const { return values_; }
    /// Whether the process is a main one, or runs a training program.
    [[nodiscard]] bool is_isolated(std::size_t process) const { return has(isolated_, process); }
    /// Whether the process's script could be parsed.
    [[nodiscard]] bool was_parsed(std::size_t process) const { return !has(unparsed_, process); }

    [[nodiscard]] const PathContext& path_context(const JobValue& value) const {
        return value.command != nullptr ? value.command->paths : start_;
    }
    /// Returns the resolved path of the value, or of a part of it.
    [[nodiscard]] std::string resolve(const JobValue& value) const;
    [[nodiscard]] std::string resolve(const JobValue& value, Span part) const;

private:
    void add_commands(std::size_t process);
    void add_arguments(const JobCommand& command);
    void add_options(const JobCommand& command, std::size_t begin, std::size_t end, ValueKind kind);
    bool add_heredoc(const JobCommand& command);
    void add_operands(std::size_t process);
    void add_config(const JobParts& job, const std::string& name, const std::string& text);
    JobValue& add(ValueKind kind, std::string name, std::span<const shell::SourceChar> chars,
                  const JobCommand* command);
    [[nodiscard]] const JobCommand* find_consumer(std::size_t process, std::size_t from) const;

    const JobHost* host_;
    PathContext start_;
    std::deque<shell::Trace> traces_;
    std::vector<std::size_t> unparsed_;
    std::vector<std::size_t> isolated_;
    std::deque<JobCommand> commands_;
    /// For each process, the index of its first command.
    std::vector<std::size_t> first_command_;
    std::vector<JobValue> values_;
};

} // namespace ztune::isolation
