#include "patch/shell/command_layout.hpp"

#include "patch/trainers.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <array>
#include <utility>

namespace ztune::shell {
namespace {

constexpr std::string_view launchers =
    "torchrun deepspeed accelerate mpirun mpiexec mpiexec.hydra orterun srun horovodrun aprun "
    "jsrun colossalai composer ft_launcher ddlrun";

constexpr std::string_view launcher_modules =
    "torch.distributed.run torch.distributed.launch accelerate.commands.launch "
    "deepspeed.launcher.runner deepspeed.launcher.launch paddle.distributed.launch "
    "torch_xla.distributed.xla_dist";

/// Programs that run the rest of their command line.
constexpr std::string_view wrappers =
    "exec command env time nohup timeout nice ionice taskset numactl chrt stdbuf unbuffer setsid "
    "sudo tini dumb-init busybox xvfb-run flock nsys ncu";

/// Programs that run the rest of their command line after `run` or `exec`.
constexpr std::string_view env_managers = "uv poetry pipenv pdm pixi conda mamba micromamba";

constexpr std::string_view other_interpreters = "Rscript julia";

constexpr std::string_view utilities =
    ": . [ test true false set shift unset export declare typeset local readonly alias source "
    "cd pushd popd pwd echo printf read wait trap exit return break continue ulimit umask let "
    "mapfile readarray getopts shopt hash type which sleep kill pkill cat ls cp mv rm ln mkdir "
    "rmdir touch chmod chown find tee grep egrep sed awk cut tr sort uniq head tail wc seq expr "
    "bc xargs date hostname id whoami uname nproc df du free ps stat sync dirname basename "
    "readlink realpath mktemp printenv tar unzip gzip gunzip curl wget git rsync scp ssh sshd "
    "service nslookup getent ping nc jq pip pip3 pipx apt apt-get yum dnf apk ldconfig module "
    "nvidia-smi nvcc scontrol squeue aws gsutil gcloud az huggingface-cli hf wandb tensorboard "
    "uv poetry pipenv pdm pixi conda mamba micromamba docker podman singularity apptainer "
    "nerdctl docker-compose sysctl systemctl cpupower modprobe mount umount swapoff";

constexpr std::string_view utility_modules =
    "pip venv ensurepip virtualenv compileall site http.server json.tool wandb tensorboard.main "
    "torch.utils.collect_env nltk.downloader spacy ipykernel";

/// Options of launchers and wrappers that take no value.
constexpr std::string_view launcher_flags =
    "-m --module --standalone --no-python --no_python --run-path --run_path --use-env --use_env "
    "--no_local_rank --force_multi --bind_cores_to_rank --no_ssh --no_ssh_check --multi_gpu --cpu "
    "--use_deepspeed --use_fsdp --debug --quiet --verbose -v --allow-run-as-root --oversubscribe "
    "--tag-output --report-bindings --use-hwthread-cpus -l --label --unbuffered --exclusive "
    "--overlap --exact --kill-on-bad-exit -K --pty --gloo --mpi --foreground "
    "--preserve-status --no-capture-output --frozen --locked --no-sync --localalloc -oL -eL -o0 "
    "-genvall -genvnone -envall -envnone";

/// Options whose value may look like a program.
constexpr std::string_view value_options =
    "-n --name -J --job-name --launcher --prolog --epilog --task-prolog --task-epilog --python";

/// The options that take a value, for the wrappers whose other options are known to take none.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> wrapper_value_options{{
    {"env", "-u --unset -iu -C --chdir -a --argv0 -S --split-string"},
    {"sudo",
     "-u --user -Eu -Hu -iu -nu -EHu -HEu -g --group -C --close-from -D --chdir -p --prompt -R "
     "--chroot -r --role -t --type -T --command-timeout -U --other-user --host"},
}};

bool is_python(std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
    return one_of(stem, {"python", "pypy", "ipython"}) &&
           name.find_first_not_of("0123456789.t", stem.size()) == std::string_view::npos;
}

bool is_shell_file(std::string_view name) {
    return name.ends_with(".sh") || name.ends_with(".bash");
}

bool starts_programs(std::string_view word) {
    const std::string_view name = base_name(word);
    return is_python(name) || is_shell_name(name) || in_word_list(name, launchers);
}

bool looks_like_program(std::string_view word) {
    return !is_option(word) && !contains(word, "=") &&
           (starts_programs(word) || word.ends_with(".py") || is_shell_file(word));
}

class LayoutParser {
public:
    explicit LayoutParser(const Fields& fields) : fields_(&fields) {}

    CommandLayout read() {
        while (at_ < fields_->size() && read_prefix()) {
        }
        if (at_ >= fields_->size() && layout_.runs != Runs::shell_stdin) {
            layout_.runs = Runs::nothing;
            layout_.kind = ProgramKind::utility;
        }
        layout_.program = std::min(at_, fields_->size() - 1);
        return layout_;
    }

private:
    [[nodiscard]] std::string_view word(std::size_t at) const {
        if (at == image_ && !entrypoint_.empty()) {
            return entrypoint_;
        }
        return at < fields_->size() ? std::string_view((*fields_)[at].text) : "";
    }

    [[nodiscard]] bool is_program(std::size_t at) const {
        return looks_like_program(word(at)) || parse_container(*fields_, at);
    }

    /// Whether a later field passes the test or names a container tool.
    [[nodiscard]] bool precedes_container_or(bool (*test)(std::string_view)) const {
        return std::ranges::any_of(std::span(*fields_).subspan(at_ + 1), [&](const Field& field) {
            return test(field.text) || is_container_tool(field.text);
        });
    }

    /// Moves past one prefix. Returns false once `at_` is at the program.
    bool read_prefix() {
        const std::string_view name = base_name(word(at_));
        const bool runs_command = one_of(word(at_ + 1), {"run", "exec"});
        if (is_shell_name(name)) {
            read_shell();
            return false;
        }
        if (in_word_list(name, "su runuser flock script sg") && find_shell_text()) {
            return false;
        }
        if (is_python(name)) {
            return read_python();
        }
        if ((name == "command" && one_of(word(at_ + 1), {"-v", "-V"})) ||
            (name == "accelerate" && in_word_list(word(at_ + 1), "config env test"))) {
            layout_.kind = ProgramKind::utility;
            return false;
        }
        if (in_word_list(name, launchers)) {
            return read_wrapper(name, in_word_list(word(at_ + 1), "launch run") ? 2 : 1, true);
        }
        if (in_word_list(name, wrappers)) {
            return read_wrapper(name, word(at_ + 1) == "profile" ? 2 : 1, false);
        }
        if (runs_command && in_word_list(name, env_managers)) {
            return read_wrapper(name, 2, false);
        }
        if (const auto container = parse_container(*fields_, at_)) {
            return read_container(*container);
        }
        if (is_unknown(name) && precedes_container_or(looks_like_program)) {
            return read_wrapper("", 1, true);
        }
        read_program(name);
        return false;
    }

    void read_program(std::string_view name) {
        if (in_word_list(name, utilities)) {
            layout_.kind = ProgramKind::utility;
        } else if (name.ends_with(".py") || in_word_list(name, other_interpreters) ||
                   is_trainer_executable(name)) {
            layout_.kind = ProgramKind::trainer;
        }
        if (is_shell_file(name) || name == "source" || name == ".") {
            layout_.runs = Runs::script_file;
            at_ += !is_shell_file(name) && at_ + 1 < fields_->size() ? 1U : 0U;
        }
    }

    bool read_container(const ContainerCommand& container) {
        layout_.prefixes.push_back(
            {container.tool, container.begin, container.end, false, false, true});
        layout_.containers.push_back(container);
        at_ = container.command;
        if (!container.is_run || at_ == container.end) {
            return true;
        }
        image_ = at_ - 1;
        entrypoint_ = container.option_value("--entrypoint");
        if (!entrypoint_.empty()) {
            at_ = image_;
            return true;
        }
        // The image's entrypoint counts as the program if options or assignments follow the image.
        // If nothing follows, it counts only for Apptainer, because Docker would run added words
        // instead of the image's default command.
        const bool arguments = at_ < fields_->size()
                                   ? is_option(word(at_)) || contains(word(at_), "=")
                                   : container.family == ContainerCommand::Family::apptainer;
        at_ = arguments ? image_ : at_;
        return !arguments;
    }

    /// Finds the text after `-c` for a program, such as `su`, that passes the text to a shell.
    bool find_shell_text() {
        for (std::size_t at = at_ + 1; at + 1 < fields_->size() && !starts_programs(word(at));
             ++at) {
            if (word(at) == "--command" ||
                (is_option(word(at)) && !word(at).starts_with("--") && word(at).ends_with('c'))) {
                if (in_word_list(base_name(word(at_)), "su runuser")) {
                    layout_.prefixes.push_back({"su", at_ + 1, at, false, false});
                }
                at_ = at + 1;
                layout_.runs = Runs::shell_text;
                return true;
            }
        }
        return false;
    }

    void read_shell() {
        bool text = false;
        bool input = false;
        for (++at_; word(at_).starts_with('-') || word(at_).starts_with('+'); ++at_) {
            const std::string_view option = word(at_);
            const std::string_view letters = option.starts_with("--") ? "" : option;
            text = text || contains(letters, "c");
            input = input || contains(letters, "s");
            if (contains_any(letters, "oO") || one_of(option, {"--rcfile", "--init-file"})) {
                ++at_;
            }
        }
        if (text) {
            layout_.runs = Runs::shell_text;
        } else {
            layout_.runs = !input && at_ < fields_->size() ? Runs::script_file : Runs::shell_stdin;
        }
    }

    bool read_python() {
        const std::size_t begin = ++at_;
        const auto ends_with = [&](std::string_view letters) {
            const std::string_view option = word(at_);
            return is_option(option) && !option.starts_with("--") &&
                   contains(letters, option.substr(option.size() - 1));
        };
        while (is_option(word(at_)) && !ends_with("mc")) {
            at_ += one_of(word(at_), {"-W", "-X"}) ? 2U : 1U;
        }
        layout_.prefixes.push_back({"python", begin, std::min(at_, fields_->size()), false, true});
        const bool module = ends_with("m");
        const bool inline_code = ends_with("c") || word(at_) == "-";
        at_ += ends_with("mc") ? 1U : 0U;
        if (module && in_word_list(word(at_), launcher_modules)) {
            return read_wrapper(word(at_), 1, true);
        }
        if (module ? in_word_list(word(at_), utility_modules)
                   : base_name(word(at_)) == "setup.py") {
            layout_.kind = ProgramKind::utility;
        } else if (!inline_code) {
            layout_.kind = ProgramKind::trainer;
        }
        return false;
    }

    [[nodiscard]] std::size_t option_length(std::string_view wrapper) const {
        const std::string_view option = word(at_);
        const std::string_view next = word(at_ + 1);
        for (const auto& [name, takes_value] : wrapper_value_options) {
            if (name == wrapper) {
                return in_word_list(option, takes_value) ? 2 : 1;
            }
        }
        if (in_word_list(option, "--mca -mca --gmca -gmca --prtemca -genv -env")) {
            return 3;
        }
        if (in_word_list(option, value_options)) {
            return 2;
        }
        const bool attached =
            contains(option, "=") || (option.size() > 2 && option[1] != '-' && is_digit(option[2]));
        const bool takes_value = !attached && !in_word_list(option, launcher_flags) &&
                                 !is_option(next) && !is_program(at_ + 1);
        return takes_value ? 2 : 1;
    }

    /// Whether the current word, which is not an option, still belongs to the wrapper. It may be a
    /// duration, a CPU list, an assignment or an option's value.
    [[nodiscard]] bool precedes_program() const {
        const std::string_view here = word(at_);
        if (is_program(at_)) {
            return false;
        }
        if (here == "-" || assigned_name(here) || number_length(here.substr(0, 1)) > 0) {
            return true;
        }
        if (here.starts_with(unknown_text) && !contains(here, "/")) {
            return precedes_container_or(looks_like_program);
        }
        return !contains(here, "/") && !in_word_list(here, wrappers) &&
               !in_word_list(here, utilities) && precedes_container_or(starts_programs);
    }

    bool read_wrapper(std::string_view name, std::size_t name_length, bool launcher) {
        Prefix prefix{std::string(name), at_ + name_length, 0, launcher, false};
        prefix.options_end = prefix.begin;
        bool operand_follows = name == "flock";
        for (at_ = prefix.begin; at_ < fields_->size() && word(at_) != "--";) {
            if (is_option(word(at_))) {
                at_ += option_length(name);
                prefix.options_end = std::min(at_, fields_->size());
            } else if (std::exchange(operand_follows, false) || precedes_program()) {
                ++at_;
            } else {
                break;
            }
        }
        prefix.end = std::min(at_, fields_->size());
        at_ += word(at_) == "--" ? 1U : 0U;
        layout_.prefixes.push_back(prefix);
        layout_.kind = launcher ? ProgramKind::trainer : layout_.kind;
        return true;
    }

    const Fields* fields_;
    std::size_t at_ = 0;
    CommandLayout layout_;
    /// The program that `--entrypoint` names. It is parsed as if it replaced the image's field.
    std::string entrypoint_;
    std::size_t image_ = 0;
};

} // namespace

CommandLayout parse_layout(const Fields& fields) {
    return LayoutParser(fields).read();
}

bool is_shell_name(std::string_view name) {
    return in_word_list(name, "sh bash dash ash zsh ksh");
}

bool has_shell_shebang(std::string_view text) {
    return matches(R"(\A#![^\n]*\b(ba|da|z|k)?sh\b)", text);
}

bool is_option(std::string_view word) {
    return word.size() > 1 && word[0] == '-' && number_length(word) == 0 &&
           !one_of(lower(word), {"-inf", "-infinity"});
}

std::optional<std::string> assigned_name(std::string_view word) {
    const std::string_view name = word.substr(0, word.find('='));
    return name.size() < word.size() && is_identifier(name) ? std::optional(std::string(name))
                                                            : std::nullopt;
}

} // namespace ztune::shell
