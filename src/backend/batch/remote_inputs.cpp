#include "backend/batch/remote_inputs.hpp"

#include "backend/batch/login_shell.hpp"

namespace ztune::batch {
namespace {

using Stamps = std::map<std::string, std::string>;

/// The stamp is the size, the inode and the time of the last write. A tab separates it from the
/// path.
constexpr std::string_view print_stamps = "stat -L -c '%s,%i,%y\t%n' --";

std::string stamp_in(std::string_view line) {
    return std::string(line.substr(0, line.find('\t')));
}

std::string path_in(std::string_view line) {
    return std::string(line.substr(line.find('\t') + 1));
}

class RemoteReader : public InputReader {
public:
    explicit RemoteReader(std::string host) : host_(std::move(host)) {}

    // The script prints two lines for each file: its stamp and path, and its content in base64.
    Files read(const Strings& paths) override {
        Files files;
        if (paths.empty()) {
            return files;
        }
        const Reply reply =
            LoginShell::on(host_).call(fmt::format(R"sh(exec 2>/dev/null
for zt_file in {}; do
  [ -f "$zt_file" ] && [ -r "$zt_file" ] && [ "$(wc -c <"$zt_file")" -le {} ] || continue
  {} "$zt_file" || printf '\t%s\n' "$zt_file"
  printf :; base64 <"$zt_file" | tr -d '\n'; echo
done)sh",
                                                   words(paths), largest_file, print_stamps));
        for (const std::string& path : paths) {
            files[path].reset();
            state_->stamps.erase(path);
        }
        const Strings lines = split(reply.output, "\n");
        for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
            const std::string path = path_in(lines[i]);
            state_->stamps[path] = stamp_in(lines[i]);
            files[path] = {stamp_in(lines[i]), decode_base64(lines[i + 1].substr(1)).value_or("")};
        }
        return files;
    }

    std::string stamp(const std::string& path) override { return state_->stamps[path]; }

    void poll(const Strings& paths) override {
        if (Clock::now() < asked_at_ + poll_interval || std::exchange(state_->asking, true)) {
            return;
        }
        asked_at_ = Clock::now();
        LoginShell::on(host_).run(fmt::format("{} {} 2>/dev/null", print_stamps, words(paths)),
                                  [state = state_](const Reply& reply) {
                                      state->asking = false;
                                      if (!reply.fault) {
                                          state->stamps = stamps_in(reply.output);
                                      }
                                  });
    }

    [[nodiscard]] bool is_remote() const override { return true; }

    [[nodiscard]] std::string describe(const std::string& path) const override {
        return host_ + ":" + path;
    }

    std::optional<std::string> variable(const std::string& name) override {
        // Each question costs a round trip, so only those that paths are usually made of are asked.
        if (!listed(name, "HOME USER SCRATCH WORK PROJECT PYTHONPATH")) {
            return std::nullopt;
        }
        if (!variables_.contains(name)) {
            variables_[name] =
                LoginShell::on(host_).call(fmt::format("printf %s \"${{{}-}}\"", name)).output;
        }
        return variables_[name].empty() ? std::nullopt : std::optional(variables_[name]);
    }

private:
    struct State {
        Stamps stamps;
        bool asking = false;
    };

    static Stamps stamps_in(std::string_view output) {
        Stamps stamps;
        for (const std::string& line : split(output, "\n")) {
            stamps[path_in(line)] = stamp_in(line);
        }
        return stamps;
    }

    std::string host_;
    /// The shell outlives this reader, and may still deliver a reply.
    std::shared_ptr<State> state_ = std::make_shared<State>();
    Clock::time_point asked_at_ = Clock::now();
    std::map<std::string, std::string> variables_;
};

} // namespace

std::unique_ptr<InputReader> remote_input_reader(const std::string& host) {
    return std::make_unique<RemoteReader>(host);
}

} // namespace ztune::batch
