#include "platform/kubernetes/pod_hostnames.hpp"

#include "platform/kubernetes/layout.hpp"

namespace ztune::kube {
namespace {

bool is_label_char(char c) {
    return is_name_char(c) || c == '-';
}

/// Removes and returns the characters at the start of `text` that pass `test`.
template <typename Test> std::string_view take_while(std::string_view& text, Test test) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(text, test) - text.begin());
    const std::string_view taken = text.substr(0, length);
    text.remove_prefix(length);
    return taken;
}

/// Returns whether a host name can start after `before`, rather than continuing a word or a path.
bool host_can_follow(std::string_view before) {
    return before.empty() || before.ends_with("//") || before.ends_with(":-") ||
           !(is_label_char(before.back()) || is_any(before.back(), "./"));
}

struct HostnameRenamer {
    std::string from;
    std::string to;
    std::string name_space;
    /// The job's roles. A batch Job has one, which is empty.
    Strings roles;
    /// The controller creates a Service with the job's name, which is the pods' subdomain.
    bool owns_subdomain = false;
    /// The subdomains that the job sets itself.
    Strings subdomains;

    /// Returns whether the job's name plus `suffix` is a pod's name. `open` means that a variable
    /// follows, which may hold the index.
    [[nodiscard]] bool is_pod_suffix(std::string_view suffix, bool open) const {
        return std::ranges::any_of(roles, [&](const std::string& role) {
            const std::string start = role.empty() ? "" : "-" + role;
            if (!suffix.starts_with(start)) {
                return false;
            }
            const std::string_view indices = suffix.substr(start.size());
            if (indices.empty()) {
                return role == "launcher";
            }
            return indices.starts_with('-') && (open || !indices.ends_with('-')) &&
                   std::ranges::all_of(split(indices, "-"), is_digits);
        });
    }

    /// Returns whether `rest`, the text after a pod's name, makes it a host name rather than a file
    /// name or similar.
    [[nodiscard]] bool ends_host(std::string_view rest) const {
        // The name of a batch Job's pod resolves only in a subdomain.
        const bool needs_subdomain = has(roles, "");
        if (!rest.starts_with('.')) {
            return !needs_subdomain && !rest.starts_with('/');
        }
        const std::string_view domain =
            take_while(rest, [](char c) { return is_label_char(c) || c == '.'; });
        const Strings labels = split(domain, ".");
        return labels.empty() || has(labels, "svc") || has(subdomains, labels[0]) ||
               one_of(labels[0], {from, name_space});
    }

    [[nodiscard]] std::string renamed(std::string_view text) const {
        std::string result;
        for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
            result += text.substr(0, at);
            text.remove_prefix(at + from.size());
            const std::string_view suffix = take_while(text, is_label_char);
            std::string_view rest = text;
            const bool open = suffix.ends_with('-') && !rest.empty() && is_any(rest[0], "${%");
            const std::string_view index =
                open ? take_while(rest,
                                  [](char c) { return is_label_char(c) || is_any(c, "$(){}%"); })
                     : "";
            if (!host_can_follow(result) || !is_pod_suffix(suffix, open) || !ends_host(rest)) {
                result.append(from).append(suffix);
                continue;
            }
            result.append(to).append(suffix).append(index);
            text = rest;
            if (owns_subdomain && rest.starts_with('.')) {
                rest.remove_prefix(1);
                if (take_while(rest, is_label_char) == from) {
                    result.append(".").append(to);
                    text = rest;
                }
            }
        }
        return result.append(text);
    }

    /// `is_text` is true inside the fields that a program reads.
    void rename(Json& json, bool is_text) const {
        if (json.is_string() && is_text) {
            json = renamed(json.text());
        }
        for (Json& item : json.items()) {
            rename(item, is_text);
        }
        for (auto& [key, value] : json.members()) {
            rename(value, in_word_list(key, "command args value"));
        }
    }
};

} // namespace

bool rename_pod_hostnames(const JobKind& kind, Json& job, const std::string& name,
                          const std::string& name_space) {
    HostnameRenamer renamer;
    renamer.from = job["metadata"]["name"].text();
    renamer.to = name;
    renamer.name_space = name_space;
    if (renamer.from.empty()) {
        return false;
    }
    for (const PodGroup& group : layout_of(kind, job).groups) {
        renamer.roles.push_back(group.role);
    }
    renamer.subdomains = {job.at("/spec/network/subdomain").text()};
    renamer.owns_subdomain = kind.has_own_subdomain && renamer.subdomains[0].empty();
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        renamer.subdomains.push_back(job.at(replica.pointer + "/template/spec/subdomain").text());
    }
    const Json before = job["spec"];
    renamer.rename(job.member("spec"), false);
    return job["spec"] != before;
}

} // namespace ztune::kube
