#pragma once

#include "platform/backend.hpp"
#include "util/files.hpp"

#include <deque>
#include <functional>

namespace ztune::batch {

/// The text as one word for a shell.
std::string shell_word(std::string_view text);
std::string shell_words(const Strings& texts);

struct ShellResult {
    /// Set where no answer came. The script may have run all the same.
    std::optional<Fault> fault;
    int exit_code = 0;
    /// Its stdout and stderr.
    std::string output;
};

/// One long-lived shell where jobs are submitted: on this machine, or on a login host through the
/// user's ssh. It runs scripts in order, and is started again after it is lost. It drops the
/// variables of an allocation that ztune runs in, so that no job inherits them.
class LoginShell {
public:
    using Callback = std::function<void(ShellResult)>;

    /// The process's one shell on that host; an empty name is this machine.
    static LoginShell& for_host(const std::string& host);

    explicit LoginShell(std::string host) : host_(std::move(host)) {}

    /// `taker` is called from a later `poll`. A script runs whole or not at all, in a subshell.
    /// `setup` runs before it in the shell itself, so the variables that it sets last.
    void run_async(const std::string& script, Callback callback, const std::string& setup = "");
    /// Sends and reads what it can, waiting at most `longest` for that or for a signal.
    void poll(Duration longest);
    /// Waits for the reply. Throws `Unavailable` if none comes. Only here may ssh ask for a
    /// password.
    ShellResult run_sync(const std::string& script);
    /// No taker given so far is called.
    void clear_callbacks();

private:
    struct Request {
        /// Stands before and after the output. It is random, so no job can print it.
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
    /// False once the shell is gone.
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
