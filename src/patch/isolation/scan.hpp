#pragma once

#include "patch/isolation/mentions.hpp"

#include <deque>

namespace ztune::isolation {

/// All the commands and mentions of a job. An edit of values keeps their number and their order.
class Scan {
public:
    Scan(const Job& job, const Site& site);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): moving a deque may allocate
    Scan(Scan&&) = default;
    Scan& operator=(Scan&&) = default;
    ~Scan() = default;

    [[nodiscard]] const std::deque<Command>& commands() const { return commands_; }
    [[nodiscard]] const std::vector<Mention>& mentions() const { return mentions_; }
    [[nodiscard]] const shell::Trace& trace(std::size_t slot) const { return traces_[slot]; }
    /// Whether the slot is a main one, or trains although it is not.
    [[nodiscard]] bool is_isolated(std::size_t slot) const { return has(isolated_, slot); }
    /// Whether the slot's script could be parsed.
    [[nodiscard]] bool was_parsed(std::size_t slot) const { return !has(unparsed_, slot); }

    [[nodiscard]] const Location& location_of(const Mention& mention) const {
        return mention.command != nullptr ? mention.command->location : start_;
    }
    /// Returns the key of all of the mention's value, or of a part of it.
    [[nodiscard]] std::string key_of(const Mention& mention) const;
    [[nodiscard]] std::string key_of(const Mention& mention, Span part) const;

private:
    void add_commands(std::size_t slot);
    void add_arguments(const Command& command);
    void add_launcher_options(const Command& command);
    void add_options(const Command& command, std::size_t begin, std::size_t end,
                     Mention::Kind kind);
    bool add_here_document(const Command& command);
    void add_operands(std::size_t slot);
    void add_config(const Job& job, const std::string& name, const std::string& text);
    Mention& add(Mention::Kind kind, std::string name, std::span<const shell::Cell> cells,
                 const Command* command);
    [[nodiscard]] const Command* receiver(std::size_t slot, std::size_t from) const;

    const Site* site_;
    Location start_;
    std::deque<shell::Trace> traces_;
    std::vector<std::size_t> unparsed_;
    std::vector<std::size_t> isolated_;
    std::deque<Command> commands_;
    /// For each slot, the index of its first command.
    std::vector<std::size_t> first_command_;
    std::vector<Mention> mentions_;
};

} // namespace ztune::isolation
