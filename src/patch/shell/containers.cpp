#include "patch/shell/containers.hpp"

#include "patch/shell/command_layout.hpp"

namespace ztune::shell {
namespace {

using Family = ContainerCommand::Family;

constexpr std::string_view docker_tools =
    "docker podman nvidia-docker nerdctl docker-compose podman-compose";
constexpr std::string_view apptainer_tools = "apptainer singularity";

struct ToolOptions {
    /// Options before `run` or `exec` that take no value.
    std::string_view global_switches;
    /// Options after `run` or `exec` that take no value.
    std::string_view switches;
    /// Common options that take a value. For an unlisted long option, the next word decides.
    std::string_view value_options;
};

constexpr ToolOptions docker_options{
    "-D --debug --tls --tlsverify -r --remote --noout --syslog --transient-store",
    "-d --detach -i --interactive -t --tty -P --publish-all -q --quiet --rm --rmi --init "
    "--privileged --read-only --read-only-tmpfs --sig-proxy --no-healthcheck --oom-kill-disable "
    "--disable-content-trust --use-api-socket --env-host --http-proxy --no-hosts --no-hostname "
    "--passwd --replace --rootfs --tls-verify --unsetenv-all --latest -T --no-TTY --no-deps "
    "--build --service-ports --use-aliases --remove-orphans --quiet-pull",
    "-e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish --name --gpus "
    "--device --runtime --shm-size --ipc --net --network --ulimit --cap-add --security-opt "
    "--group-add --entrypoint"};

constexpr ToolOptions apptainer_options{
    "-d --debug -q --quiet -s --silent -v --verbose --nocolor --build-config",
    "-e --cleanenv -c --contain -C --containall -f --fakeroot -i --ipc -n --net -p --pid -u "
    "--userns -w --writable --writable-tmpfs --uts --compat --no-compat --oci --no-oci --nv "
    "--nvccli --rocm --no-nv --no-rocm --allow-setuid --keep-privs --no-privs --no-eval --no-home "
    "--no-https --nohttps --no-init --no-pid --no-umask --no-setgroups --no-tmp-sandbox "
    "--disable-cache --docker-login --passphrase --oom-kill-disable --sharens --unsquash "
    "--underlay --sif-fuse --keep-layers --ignore-subuid --ignore-userns "
    "--ignore-fakeroot-command",
    "--env --env-file -B --bind --mount -H --home -o --overlay -S --scratch -W --workdir --pwd "
    "--cwd --app"};

bool is_image_file(std::string_view word) {
    const std::size_t dot = word.rfind('.');
    return dot != std::string_view::npos && in_word_list(word.substr(dot), ".sif .simg .img .sqsh");
}

/// Returns the end of the CSV item that starts at `at`.
std::size_t csv_item_end(std::string_view row, std::size_t at) {
    for (bool in_quotes = false; at < row.size() && (in_quotes || row[at] != ','); ++at) {
        in_quotes = in_quotes != (row[at] == '"');
    }
    return at;
}

class ContainerParser {
public:
    ContainerParser(const Fields& fields, std::size_t start) : fields_(&fields), at_(start + 1) {
        container_.tool = base_name(word(start));
        container_.start = start;
        if (in_word_list(container_.tool, apptainer_tools)) {
            container_.family = Family::apptainer;
            tool_options_ = &apptainer_options;
        }
    }

    std::optional<ContainerCommand> read() {
        while (is_option(word(at_)) || is_unknown(word(at_)) || word(at_) == "compose") {
            const bool takes_value = is_option(word(at_)) && !contains(word(at_), "=") &&
                                     !in_word_list(word(at_), tool_options_->global_switches) &&
                                     !in_word_list(word(at_ + 1), "run exec container compose");
            at_ += takes_value ? 2U : 1U;
        }
        at_ += word(at_) == "container" ? 1U : 0U;
        if (!one_of(word(at_), {"run", "exec"})) {
            return std::nullopt;
        }
        container_.is_run = word(at_) == "run";
        container_.begin = ++at_;
        while (at_ < fields_->size() && read_option()) {
        }
        container_.end = std::min(at_, fields_->size());
        at_ += word(at_) == "--" ? 1U : 0U;
        const bool unnamed = !container_.is_run && container_.has_flag("-l --latest");
        container_.command = std::min(at_ + (unnamed ? 0 : 1), fields_->size());
        return container_;
    }

private:
    [[nodiscard]] std::string_view word(std::size_t at) const {
        return at < fields_->size() ? std::string_view((*fields_)[at].text) : "";
    }

    /// Returns false once `at_` is past the options.
    bool read_option() {
        const std::string_view here = word(at_);
        if (is_unknown(here) && expands_to_options()) {
            container_.unknown_options = true;
        } else if (!is_option(here) || here == "--") {
            return false;
        } else if (here.starts_with("--")) {
            read_long(here);
        } else {
            read_short(here);
        }
        ++at_;
        return true;
    }

    /// Distinguishes `$OPTIONS` from `$IMAGE` by the variable's name, or else by the next word.
    [[nodiscard]] bool expands_to_options() const {
        const std::string_view next = word(at_ + 1);
        const std::string spelling = lower(unknown_expansion((*fields_)[at_]));
        const auto named = [&](std::string_view parts) {
            return std::ranges::any_of(split(parts, " "),
                                       [&](const auto& part) { return contains(spelling, part); });
        };
        if (named("opts option args flag") || (*fields_)[at_].variadic) {
            return !next.empty();
        }
        if (named("image img sif")) {
            return false;
        }
        const std::string_view option = next.substr(0, next.find('='));
        if (is_option(next)) {
            return !container_.is_run || option == "-it" ||
                   in_word_list(option, tool_options_->switches) ||
                   in_word_list(option, tool_options_->value_options);
        }
        return named("bind mount volume gpu") || is_image_file(next) ||
               (contains(next, ":") && !contains_any(next, "= "));
    }

    void read_long(std::string_view here) {
        const std::string name(here.substr(0, here.find('=')));
        const std::string_view next = word(at_ + 1);
        if (name.size() < here.size()) {
            read_value(name, name.size() + 1, false);
        } else if (in_word_list(name, tool_options_->value_options) ||
                   (!is_switch(name) && !is_option(next) && !is_image_file(next))) {
            read_value(name, 0, false);
        } else {
            container_.options.push_back({name, "true"});
        }
    }

    /// The first letter that takes a value takes the rest of the word, or else the next word.
    void read_short(std::string_view here) {
        for (std::size_t i = 1; i < here.size(); ++i) {
            const std::string name{'-', here[i]};
            const bool equals = here.substr(i + 1).starts_with('=');
            if (equals || !is_switch(name)) {
                const std::size_t offset = i + (equals ? 2 : 1);
                read_value(name, i + 1 < here.size() ? offset : 0, i > 1);
                return;
            }
            container_.options.push_back({name, "true"});
        }
    }

    [[nodiscard]] bool is_switch(std::string_view name) const {
        return in_word_list(name, tool_options_->switches) || (name == "-l" && !container_.is_run);
    }

    /// The value starts at `offset` in the current word. An offset of 0 means the next word.
    void read_value(const std::string& option, std::size_t offset, bool bundled) {
        const std::size_t at = at_;
        at_ += offset == 0 ? 1U : 0U;
        const std::string value(word(at_).substr(offset));
        container_.options.push_back({option, value});
        const bool docker = container_.family == Family::docker;
        if (option != "--env" && (option != "-e" || !docker)) {
            return;
        }
        // Apptainer reads a value with several `=` as a row of CSV.
        const bool row = !docker && value.find('=') != value.rfind('=');
        for (std::size_t begin = 0; begin < value.size();) {
            const std::size_t end = row ? csv_item_end(value, begin) : value.size();
            const std::string item = value.substr(begin, end - begin);
            const std::size_t first = row && item.starts_with('"') ? 1 : 0;
            container_.variables.push_back({item.substr(first, item.find('=') - first),
                                            contains(item, "="), at, at_, offset + begin,
                                            offset + end, item.size() < value.size(), bundled});
            begin = end + 1;
        }
    }

    const Fields* fields_;
    std::size_t at_;
    const ToolOptions* tool_options_ = &docker_options;
    ContainerCommand container_;
};

} // namespace

std::string_view ContainerCommand::option_value(std::string_view names) const {
    const auto last =
        std::ranges::find_if(options.rbegin(), options.rend(), [&](const Option& option) {
            return in_word_list(option.name, names);
        });
    return last != options.rend() ? std::string_view(last->value) : "";
}

bool ContainerCommand::has_flag(std::string_view names) const {
    return in_word_list(lower(option_value(names)), "true t 1");
}

bool is_container_tool(std::string_view word) {
    return in_word_list(base_name(word), docker_tools) ||
           in_word_list(base_name(word), apptainer_tools);
}

std::optional<ContainerCommand> parse_container(const Fields& fields, std::size_t at) {
    return at < fields.size() && is_container_tool(fields[at].text)
               ? ContainerParser(fields, at).read()
               : std::nullopt;
}

} // namespace ztune::shell
