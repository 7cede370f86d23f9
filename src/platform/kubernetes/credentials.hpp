#pragma once

#include "io/footer.hpp"
#include "io/subprocess.hpp"
#include "platform/kubernetes/connection.hpp"
#include "util/error.hpp"

namespace ztune::kube {

/// Credentials with an optional expiry time.
struct ExecCredential {
    ClientAuth auth;
    std::optional<Time> expires;
};

/// Throws `Error` if the plugin cannot be started.
std::unique_ptr<Subprocess> start_plugin(const ExecPlugin& plugin);

/// Throws `Error` unless the plugin printed credentials. The message never includes the plugin's
/// output.
ExecCredential read_exec_credential(const ExecPlugin& plugin, const Subprocess::Result& result);

/// Keeps a user's credentials valid. It never blocks, because a plugin runs in the background.
class CredentialProvider {
public:
    /// The connection must outlive this object.
    explicit CredentialProvider(const Connection& connection)
        : connection_(&connection), user_(connection.user) {}

    /// Returns null while the credentials are being renewed, and the caller should then retry soon.
    /// Throws `Error` if renewal fails.
    const ClientAuth* current_auth();
    /// Collects the result of a plugin that has exited, even when no request needs credentials.
    void poll_plugin();

    /// Returns the number of renewals so far.
    [[nodiscard]] int generation() const { return generation_; }
    /// Discards that generation's credentials, which the server has refused.
    void invalidate(int generation);

private:
    void renew();
    void set_credential(ExecCredential credential);
    /// Rethrows the error, unless a retry makes sense.
    void handle_failure(const Error& error);

    const Connection* connection_;
    AuthInfo user_;
    std::optional<ExecCredential> credential_;
    int generation_ = 0;
    /// This uses the wall clock, which keeps running while a laptop sleeps.
    Time renew_at_;
    int failures_ = 0;
    /// Hides the footer while a plugin runs, because the plugin may prompt.
    std::optional<FooterPause> terminal_guard_;
    std::unique_ptr<Subprocess> plugin_;
    std::optional<Subprocess::Result> plugin_result_;
    Clock::time_point plugin_started_;
};

} // namespace ztune::kube
