#include "platform/kubernetes/credentials.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace std::chrono_literals;

namespace {

const char* const kubeconfig = R"(
current-context: a
clusters:
- {name: one, cluster: {server: 'https://one.test/', certificate-authority: ca.pem}}
- {name: two, cluster: {server: 'http://two.test'}}
contexts:
- {name: a, context: {cluster: one, user: u, namespace: team}}
- {name: b, context: {cluster: two, user: u}}
users:
- {name: u, user: {token: secret, client-key-data: a2V5}}
)";

std::string exec_plugin_user(const std::string& command) {
    return "exec: {apiVersion: client.authentication.k8s.io/v1, command: " + command + "}";
}

fs::path write_kubeconfig(const TemporaryFolder& folder, const std::string& text) {
    write_atomically(folder / "ca.pem", "authority");
    write_atomically(folder / "config", text);
    return folder / "config";
}

Connection connect_with_user(const TemporaryFolder& folder, const std::string& user) {
    return connect(write_kubeconfig(folder, replace_all(kubeconfig, "token: secret", user)), "");
}

} // namespace

TEST_CASE("a kubeconfig gives its context's server, namespace and credentials") {
    const TemporaryFolder folder;
    const Connection connection = connect(write_kubeconfig(folder, kubeconfig), "");
    CHECK(connection.server == "https://one.test");
    CHECK(connection.name_space == "team");
    CHECK(connection.user.auth.authorization == "Bearer secret");
    CHECK(connection.route.ca_pem == "authority");
    CHECK(connection.user.auth.key == "key");
    CHECK_FALSE(contains(connection.location().dump(), "secret"));
    CHECK(connect(folder / "config", "b").user.auth.authorization.empty());
}

TEST_CASE("a user's credentials are chosen as kubectl chooses them") {
    const TemporaryFolder folder;
    for (const auto& [user, header] :
         Cases{{"username: me, password: pw", "Basic bWU6cHc="},
               {"auth-provider: {name: oidc, config: {id-token: t}}", "Bearer t"},
               {"Token: t, " + exec_plugin_user("aws"), "Bearer t"}}) {
        const AuthInfo read = connect_with_user(folder, user).user;
        CHECK(read.auth.authorization == header);
        CHECK_FALSE(read.plugin);
    }
    CHECK(connect_with_user(folder, "tokenFile: t").user.token_file == folder / "t");
    CHECK(connect_with_user(folder, exec_plugin_user("bin/p"))
              .user.plugin.value_or(ExecPlugin{})
              .command == folder / "bin/p");
    CHECK(connect_with_user(folder, exec_plugin_user("aws, env: null"))
              .user.plugin.value_or(ExecPlugin{})
              .command == "aws");
    CHECK(connect_with_user(folder, "as: me, as-groups: [a, b], as-user-extra: {x/y: [z]}")
              .impersonation == Strings{"Impersonate-User: me", "Impersonate-Group: a",
                                        "Impersonate-Group: b", "Impersonate-Extra-x%2Fy: z"});
}

TEST_CASE("a study finds its own cluster again, whichever context is current") {
    const TemporaryFolder folder;
    const Json location = connect(write_kubeconfig(folder, kubeconfig), "").location();
    const std::string switched =
        replace_all(kubeconfig, "current-context: a", "current-context: b");
    CHECK(reconnect(write_kubeconfig(folder, switched), location).server == "https://one.test");
    const fs::path moved =
        write_kubeconfig(folder, replace_all(kubeconfig, "one.test", "other.test"));
    CHECK(reconnect(moved, location).server == "https://other.test");
    write_atomically(folder / "ca.pem", "another cluster's authority");
    check_contains(error_of([&] { return reconnect(moved, location); }),
                   "no kubeconfig here leads there");
}

TEST_CASE("another cluster behind the same local port is not the study's") {
    const TemporaryFolder own;
    const TemporaryFolder other;
    const std::string tunnel = replace_all(kubeconfig, "one.test", "127.0.0.1:6443");
    const Json location = connect(write_kubeconfig(own, tunnel), "").location();
    const fs::path current = write_kubeconfig(other, tunnel);
    write_atomically(other / "ca.pem", "another cluster's");
    CHECK(reconnect(current, location).route.ca_pem == "authority");
    fs::remove(own / "config");
    check_contains(error_of([&] { return reconnect(current, location); }), "no kubeconfig here");
}

TEST_CASE("reloaded credentials never come from another server's context") {
    const TemporaryFolder folder;
    const Connection connection = connect_with_user(folder, "token: old");
    connect_with_user(folder, "token: new");
    CHECK(reload_user(connection).auth.authorization == "Bearer new");
    write_kubeconfig(folder, replace_all(kubeconfig, "one.test", "other.test"));
    CHECK(reload_user(connection).auth.authorization == "Bearer old");
}

TEST_CASE("a kubeconfig error gives its position and shows no secret") {
    const TemporaryFolder folder;
    for (const Strings& one : std::vector<Strings>{
             {"token: secret", R"(token: "secret\nX: y")", "config:10:27: the token"},
             {"token: secret", R"(as: "secret\r\nX: y")", "control character"},
             {"client-key-data: a2V5", "client-key: LS0tsecret", "goes in client-key-data"},
             {"token: secret", "tokenFile: eyJsecret", "goes in token"},
             {"token: secret", "as-groups: [g]", "need 'as'"},
             {"token: secret", "exec: {command: aws}", "exec needs the apiVersion"},
             {"token: secret", "auth-provider: {name: gcp}", "has no token yet"},
             {"https://one", "https://me:secret@one", "with no password"},
             {"ca.pem", "ca.pem, proxy-url: 'ftp://me:secret@proxy.test'", "proxy-url must be"},
             {"ca.pem", "ca.pem, tls-server-name: a/b", "tls-server-name must be"},
             {"ca.pem", "ca.pem, insecure-skip-tls-verify: true", "keep one"}}) {
        const fs::path file = write_kubeconfig(folder, replace_all(kubeconfig, one[0], one[1]));
        const std::string message = error_of([&] { return connect(file, ""); });
        check_contains(message, one[2]);
        CHECK_FALSE(contains(message, "secret"));
    }
}

TEST_CASE("a damaged kubeconfig, or a plugin's damaged output, never shows its token") {
    const TemporaryFolder folder;
    const Strings pieces = split("\n| |- |[|]|{|}|'|\"|~|*|&", "|");
    ExecPlugin plugin;
    plugin.api_version = "v";
    const std::string output = R"({"apiVersion": "v", "status": {"token": "secret",
        "expirationTimestamp": "1970-01-01T09:00:01.5+09:00"}})";
    CHECK(read_exec_credential(plugin, {output, ""}).expires == Time(1500ms));
    Random random(10, 0);
    for (int i = 0; i < 500; ++i) {
        const fs::path file = write_kubeconfig(folder, mutated(random, kubeconfig, pieces));
        REQUIRE_FALSE(contains(error_of([&] { return connect(file, ""); }), "secret"));
        const Subprocess::Result result{mutated(random, output, pieces), ""};
        REQUIRE_FALSE(
            contains(error_of([&] { return read_exec_credential(plugin, result); }), "secret"));
    }
}
