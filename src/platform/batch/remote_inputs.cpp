#include "platform/batch/platform.hpp"

namespace ztune::batch {
namespace {

using FileVersions = std::map<std::string, std::string>;

/// Prints each file's version (its size, inode and modification time), a tab and its path.
constexpr std::string_view stat_command = "stat -L -c '%s,%i,%y\t%n' --";

std::string version_in_line(std::string_view line) {
    return std::string(line.substr(0, line.find('\t')));
}

std::string path_in_line(std::string_view line) {
    return std::string(line.substr(line.find('\t') + 1));
}

class RemoteInputReader : public InputReader {
public:
    explicit RemoteInputReader(std::string host) : host_(std::move(host)) {}

    // The script prints two lines for each file: its version and path, and its content in base64.
    Files read(const Strings& paths) override {
        Files files;
        if (paths.empty()) {
            return files;
        }
        const ShellResult reply = LoginShell::for_host(host_).run_sync(
            fmt::format(R"sh(exec 2>/dev/null
for zt_file in {}; do
  [ -f "$zt_file" ] && [ -r "$zt_file" ] && [ "$(wc -c <"$zt_file")" -le {} ] || continue
  {} "$zt_file" || printf '\t%s\n' "$zt_file"
  printf :; base64 <"$zt_file" | tr -d '\n'; echo
done)sh",
                        shell_words(paths), max_file_size, stat_command));
        for (const std::string& path : paths) {
            files[path].reset();
            state_->versions.erase(path);
        }
        const Strings lines = split(reply.output, "\n");
        for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
            const std::string path = path_in_line(lines[i]);
            state_->versions[path] = version_in_line(lines[i]);
            files[path] = {version_in_line(lines[i]),
                           decode_base64(lines[i + 1].substr(1)).value_or("")};
        }
        return files;
    }

    std::string version(const std::string& path) override { return state_->versions[path]; }

    void poll(const Strings& paths) override {
        if (Clock::now() < polled_at_ + poll_interval || std::exchange(state_->in_flight, true)) {
            return;
        }
        polled_at_ = Clock::now();
        LoginShell::for_host(host_).run_async(
            fmt::format("{} {} 2>/dev/null", stat_command, shell_words(paths)),
            [state = state_](const ShellResult& reply) {
                state->in_flight = false;
                if (!reply.fault) {
                    state->versions = parse_versions(reply.output);
                }
            });
    }

    [[nodiscard]] bool is_remote() const override { return true; }

    [[nodiscard]] std::string describe(const std::string& path) const override {
        return host_ + ":" + path;
    }

    std::optional<std::string> inherited_variable(const std::string& name) override {
        // Each lookup costs a round trip, so only variables that are common in paths are looked up.
        if (!in_word_list(name, "HOME USER SCRATCH WORK PROJECT PYTHONPATH")) {
            return std::nullopt;
        }
        if (!variables_.contains(name)) {
            variables_[name] = LoginShell::for_host(host_)
                                   .run_sync(fmt::format("printf %s \"${{{}-}}\"", name))
                                   .output;
        }
        return variables_[name].empty() ? std::nullopt : std::optional(variables_[name]);
    }

private:
    struct State {
        FileVersions versions;
        bool in_flight = false;
    };

    static FileVersions parse_versions(std::string_view output) {
        FileVersions versions;
        for (const std::string& line : split(output, "\n")) {
            versions[path_in_line(line)] = version_in_line(line);
        }
        return versions;
    }

    std::string host_;
    /// The shell outlives this reader, and may still deliver a reply.
    std::shared_ptr<State> state_ = std::make_shared<State>();
    Clock::time_point polled_at_ = Clock::now();
    std::map<std::string, std::string> variables_;
};

} // namespace

std::unique_ptr<InputReader> remote_input_reader(const std::string& host) {
    return std::make_unique<RemoteInputReader>(host);
}

} // namespace ztune::batch
