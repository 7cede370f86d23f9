#pragma once

#include "io/footer.hpp"
#include "io/subprocess.hpp"
#include "platform/kubernetes/connection.hpp"
#include "util/error.hpp"

namespace ztune::kube {

/// An identity for a time.
struct ExecCredential {
    ClientAuth auth;
    std::optional<Time> expires;
};

/// Throws `Error` if it cannot be run.
std::unique_ptr<Subprocess> start_plugin(const ExecPlugin& plugin);

/// Throws `Error`, with nothing of the output in it, unless the plugin gave credentials.
ExecCredential read_exec_credential(const ExecPlugin& plugin, const Subprocess::Result& result);

/// Keeps a user's identity fresh. It never waits: a plugin runs while the caller does.
class CredentialProvider {
public:
    /// The connection must outlive this.
    explicit CredentialProvider(const Connection& connection)
        : connection_(&connection), user_(connection.user) {}

    /// Null while it is being renewed; ask again soon. Throws `Error` when it cannot be.
    const ClientAuth* current_auth();
    /// Notices that a plugin has ended, also while nobody asks for the identity.
    void poll_plugin();

    /// Counts the renewals.
    [[nodiscard]] int generation() const { return generation_; }
    /// The server refused that generation's identity.
    void invalidate(int generation);

private:
    void renew();
    void set_credential(ExecCredential grant);
    /// Throws it on, unless there is reason to try again.
    void handle_failure(const Error& error);

    const Connection* connection_;
    AuthInfo user_;
    std::optional<ExecCredential> credential_;
    int generation_ = 0;
    /// By the wall clock, which runs on while a laptop sleeps.
    Time renew_at_;
    int failures_ = 0;
    /// A plugin may prompt.
    std::optional<FooterPause> terminal_guard_;
    std::unique_ptr<Subprocess> plugin_;
    std::optional<Subprocess::Result> plugin_result_;
    Clock::time_point plugin_started_;
};

} // namespace ztune::kube
