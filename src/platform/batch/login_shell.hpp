#pragma once

#include "platform/backend.hpp"
#include "util/files.hpp"

#include <deque>
#include <functional>

namespace ztune::batch {

/// Quotes text as one shell word.
std::string shell_word(std::string_view text);
std::string shell_words(const Strings& texts);

struct ShellResult {
    /// Set if no reply came. The script may still have run.
    std::optional<Fault> fault;
    int exit_code = 0;
    /// The script's stdout and stderr.
    std::string output;
};

/// A long-lived shell that submits jobs, on this machine or on a login host through the user's ssh.
/// It runs scripts in order, and restarts if the connection is lost. If ztune itself runs in a
/// batch job, the shell unsets that job's variables so that trials do not inherit them.
class LoginShell {
public:
    using Callback = std::function<void(ShellResult)>;

    /// Returns this process's only shell on a host. An empty name means this machine.
    static LoginShell& for_host(const std::string& host);

    explicit LoginShell(std::string host) : host_(std::move(host)) {}

    /// Queues a script, which runs in a subshell and only if all of it arrives. A later `poll`
    /// calls `callback`. `setup` runs first in the shell itself, so the variables that it sets
    /// persist.
    void run_async(const std::string& script, Callback callback, const std::string& setup = "");
    /// Sends scripts and handles replies, waiting at most `longest` for output or a signal.
    void poll(Duration longest);
    /// Runs a script and waits for the reply. Throws `Unavailable` if none comes. This is the only
    /// call during which ssh may prompt for a password.
    ShellResult run_sync(const std::string& script);
    /// Discards the callbacks of all pending scripts.
    void clear_callbacks();

private:
    struct Request {
        /// Marks the start and end of the output. It is random, so no job can print it.
        std::string delimiter;
        Callback callback;
    };
    struct Process {
        pid_t pid = 0;
        File input;
        File output;
        File errors;
    };

    void start();
    void send();
    /// Reads the available output. Returns false once the shell has exited.
    bool receive();
    void dispatch_replies();
    void disconnect(const std::string& why);

    std::string host_;
    bool may_prompt_ = false;
    std::optional<Process> process_;
    std::deque<Request> requests_;
    std::string unsent_;
    std::string received_;
    std::string errors_;
    Clock::time_point last_activity_;
};

} // namespace ztune::batch
