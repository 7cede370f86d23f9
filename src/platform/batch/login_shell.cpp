#include "platform/batch/login_shell.hpp"

#include "io/log.hpp"
#include "io/process.hpp"
#include "io/signals.hpp"
#include "patch/shell/source_text.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <random>

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

/// sbatch itself retries for two minutes if the controller's queue is full.
constexpr Duration reply_timeout = 150s;
constexpr std::size_t pipe_chunk_size = std::size_t{64} << 10U;
constexpr std::size_t max_reply_size = std::size_t{64} << 20U;
constexpr std::size_t max_stderr_size = std::size_t{2} << 10U;

// Jobs inherit this shell's environment. Sites set that up in login profiles, and only bash passes
// on exported functions such as `module`. The command keeps a profile from reading ztune's scripts
// from stdin, and from setting options in the shell that runs them.
constexpr const char* remote_command =
    "sh -c 'exec 3<&0 </dev/null; set -- \"$(command -v bash || echo sh)\"; "
    "exec \"$1\" -l -c \"exec $1 -s <&3 3<&-\"'";

struct EnvRule {
    /// Shell patterns for the names of variables.
    std::string_view patterns;
    bool keep = false;
};

/// The first rule that matches decides. A variable that matches none is kept.
constexpr std::array<EnvRule, 5> env_rules{{
    {"PBS_O_* SBATCH_CPU_BIND* SBATCH_MEM_BIND*", false},
    // No allocation sets these variables, so they come from the user or the site.
    {"SLURM_CONF SLURM_CONF_SERVER SLURM_CLUSTERS SLURM_JWT SLURM_SACK_* SLURM_ACCOUNT "
     "SLURM_PARTITION SLURM_QOS SLURM_RESERVATION SLURM_WCKEY SLURM_HINT SLURM_MPI_TYPE "
     "SLURM_KILL_BAD_EXIT SLURM_UNBUFFEREDIO SLURM_DEBUG_FLAGS SLURM_EXIT_* SLURM_TIME_FORMAT "
     "SLURM_HOME SLURM_ROOT SLURM_DIR PMI_FANOUT* PMI_TIME PMIX_MCA_* PMIX_HOME PMIX_ROOT",
     true},
    {"PBS_CONF_FILE PBS_DEFAULT PBS_SERVER PBS_PRIMARY PBS_SECONDARY PBS_HOME PBS_EXEC PBS_DPREFIX "
     "PBS_TMPDIR PBS_CP PBS_RCP PBS_SCP* PBS_*_SERVICE_* PBS_*_HOST_NAME PBS_*_METHOD* PBS_GSS_* "
     "PBS_LEAF_* PBS_USE_*",
     true},
    {"SLURM_* SLURMD_* SRUN_* PBS_* PMI_* PMI2_* PMIX_*", false},
    // These describe the allocation's share of its node.
    {"CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK NCPUS", false},
}};

// Returns a script that unsets the variables of the Slurm or PBS job in which the shell runs, if
// any. A trial would otherwise inherit them, and `srun` would obey `SLURM_CPU_BIND`, for example.
// Many sites give each job a TMPDIR with the job's number in its name, and delete it when the job
// ends. PBS sets OMP_NUM_THREADS to the job's NCPUS.
std::string unset_allocation_script() {
    std::string cases;
    for (const EnvRule& rule : env_rules) {
        cases += fmt::format("    {}) {};;\n", replace_all(rule.patterns, " ", " | "),
                             rule.keep ? "" : "unset \"$zt_name\" ");
    }
    return fmt::format(R"sh(zt_job=${{SLURM_JOB_ID:-${{SLURM_JOBID:-${{PBS_JOBID-}}}}}}
if [ -n "$zt_job" ]; then
  case ${{TMPDIR-}} in *[!0-9]"${{zt_job%%.*}}" | *[!0-9]"${{zt_job%%.*}}"[!0-9]*) unset TMPDIR ;; esac
  [ "${{OMP_NUM_THREADS-}}" != "${{NCPUS-}}" ] || unset OMP_NUM_THREADS
  for zt_name in $(env | LC_ALL=C sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p'); do
    case $zt_name in
{}    esac
  done
fi </dev/null
)sh",
                       cases);
}

SpawnOptions local_spawn_options() {
    std::string shell = "/bin/sh";
    try {
        shell = find_program("bash", {});
    } catch (const Error&) {
        log_verbose("there is no bash, so sh submits the jobs");
    }
    return {shell, {std::string(base_name(shell)), "-s"}, SpawnOptions::Detach::new_session};
}

SpawnOptions ssh_spawn_options(const std::string& host, bool prompts) {
    Strings command{"ssh", "-T"};
    for (const char* const option :
         {"RemoteCommand=none", "ServerAliveInterval=15", "ServerAliveCountMax=3",
          prompts ? "BatchMode=no" : "BatchMode=yes"}) {
        command.insert(command.end(), {"-o", option});
    }
    command.insert(command.end(), {"--", host, remote_command});
    if (!prompts) {
        return {"ssh", command, SpawnOptions::Detach::new_session};
    }
    // ssh shares the terminal for prompts, but must survive Ctrl-C so that jobs can be cancelled.
    command.insert(command.begin(), {"sh", "-c", "trap '' INT; exec \"$@\"", "sh"});
    return {"/bin/sh", command, SpawnOptions::Detach::no};
}

bool is_login_failure(const std::string& errors) {
    return contains(errors, "Permission denied") || contains(errors, "Host key verification") ||
           contains(errors, "authentication failures") || contains(errors, "password has expired");
}

/// Appends a limited amount of the pipe's content to `text`. Returns false once the pipe is closed.
bool drain_pipe(const File& pipe, std::string& text) {
    constexpr int max_chunks = 64;
    std::array<char, pipe_chunk_size> chunk; // NOLINT(*-member-init): read fills it
    for (int i = 0; i < max_chunks; ++i) {
        const ssize_t length = ::read(pipe.descriptor(), chunk.data(), chunk.size());
        if (length <= 0) {
            return length < 0 && (errno == EAGAIN || errno == EINTR);
        }
        text.append(chunk.data(), static_cast<std::size_t>(length));
    }
    return true;
}

} // namespace

std::string shell_word(std::string_view text) {
    return quoted(text, shell::Quote::bare);
}

std::string shell_words(const Strings& texts) {
    Strings quoted;
    std::ranges::transform(texts, std::back_inserter(quoted), shell_word);
    return join(quoted, " ");
}

LoginShell& LoginShell::for_host(const std::string& host) {
    static std::map<std::string, LoginShell> shells;
    return shells.try_emplace(host, host).first->second;
}

void LoginShell::run_async(const std::string& script, Callback callback, const std::string& setup) {
    std::random_device random;
    const std::string delimiter = fmt::format("ztune-{:08x}{:08x}", random(), random());
    // A shell reads the entire block in braces before it runs any of it. The delimiter is printed
    // in two parts, so that a shell which echoes its input does not print it early.
    unsent_ += fmt::format("{{ printf '%s%s\\n' {0} {1}\n{{ :\n{3}\n}} </dev/null >/dev/null 2>&1\n"
                           "(\n{2}\n) </dev/null 2>&1 && zt_code=0 || zt_code=$?\n"
                           "printf '%s%s %s\\n' {0} {1} \"$zt_code\"\n}}\n",
                           delimiter.substr(0, 1), delimiter.substr(1), script, setup);
    if (requests_.empty()) {
        last_activity_ = Clock::now();
    }
    requests_.push_back({delimiter, std::move(callback)});
}

void LoginShell::start() {
    auto [child_input, input] = File::pipe();
    auto [output, child_output] = File::pipe();
    auto [errors, child_errors] = File::pipe();
    SpawnOptions options =
        host_.empty() ? local_spawn_options()
                      : ssh_spawn_options(host_, may_prompt_ && isatty(STDERR_FILENO) == 1);
    options.input = &child_input;
    options.output = &child_output;
    options.errors = &child_errors;
    log_verbose(host_.empty() ? "starting a shell for the scheduler" : "connecting to " + host_);
    const pid_t pid = spawn(options);
    for (const File* const file : {&input, &output, &errors}) {
        ::fcntl(file->descriptor(), F_SETFL, O_NONBLOCK);
    }
    unsent_.insert(0, unset_allocation_script());
    process_ = {pid, std::move(input), std::move(output), std::move(errors)};
}

void LoginShell::send() {
    if (!process_ || unsent_.empty()) {
        return;
    }
    const auto handler = std::signal(SIGPIPE, SIG_IGN);
    const ssize_t sent = ::write(process_->input.descriptor(), unsent_.data(), unsent_.size());
    std::signal(SIGPIPE, handler);
    unsent_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
}

bool LoginShell::receive() {
    if (!process_) {
        return true;
    }
    const std::size_t before = received_.size();
    const bool open = drain_pipe(process_->output, received_);
    drain_pipe(process_->errors, errors_);
    errors_.erase(0, errors_.size() - std::min(errors_.size(), max_stderr_size));
    last_activity_ = received_.size() > before ? Clock::now() : last_activity_;
    return open;
}

void LoginShell::dispatch_replies() {
    while (!requests_.empty()) {
        const std::string& delimiter = requests_.front().delimiter;
        const std::size_t begin = received_.find(delimiter + "\n");
        const std::size_t end = received_.find(delimiter + " ", begin);
        const std::size_t last = received_.find('\n', end);
        if (last == std::string::npos) {
            return;
        }
        const std::size_t size = delimiter.size() + 1;
        const auto code = parse_integer(received_.substr(end + size, last - end - size));
        ShellResult reply{{},
                          static_cast<int>(code.value_or(1)),
                          received_.substr(begin + size, end - begin - size)};
        received_.erase(0, last + 1);
        errors_.clear();
        const Callback callback = std::move(requests_.front().callback);
        requests_.pop_front();
        if (callback) {
            callback(std::move(reply));
        }
    }
}

void LoginShell::disconnect(const std::string& why) {
    if (process_) {
        const pid_t pid = process_->pid;
        ::kill(host_.empty() ? -pid : pid, SIGKILL);
        ::waitpid(pid, nullptr, 0);
        process_.reset();
    }
    const Strings lines = split(errors_, "\r\n");
    const Fault fault{
        is_login_failure(errors_) && !host_.empty() ? Fault::Kind::credentials
                                                    : Fault::Kind::unreachable,
        fmt::format("{}: {}{}",
                    host_.empty() ? "the shell that calls the scheduler" : "ssh to " + host_, why,
                    lines.empty() ? "" : ": " + excerpt(lines.back(), 300))};
    unsent_.clear();
    received_.clear();
    errors_.clear();
    for (const Request& request : std::exchange(requests_, {})) {
        if (request.callback) {
            request.callback({fault, 0, ""});
        }
    }
}

void LoginShell::poll(Duration longest) {
    if (!process_ && !requests_.empty()) {
        try {
            start();
        } catch (const Error& error) {
            disconnect(error.what());
            return;
        }
    }
    send();
    sleep_until_signal(unsent_.empty() ? longest : std::min<Duration>(longest, 2ms),
                       process_ ? process_->output.descriptor() : -1);
    const bool open = receive();
    dispatch_replies();
    if (!open) {
        receive(); // Reads the shell's last error message.
        disconnect("the connection ended");
    } else if (received_.size() > max_reply_size) {
        disconnect(fmt::format("a command printed more than {} MiB", max_reply_size >> 20U));
    } else if (!requests_.empty() && Clock::now() - last_activity_ > reply_timeout) {
        disconnect("no answer for " + format_duration(reply_timeout));
    }
}

ShellResult LoginShell::run_sync(const std::string& script) {
    std::optional<ShellResult> answer;
    run_async(script, [&](ShellResult reply) { answer = std::move(reply); });
    may_prompt_ = true;
    while (!answer) {
        poll(1s);
    }
    may_prompt_ = false;
    if (answer->fault) {
        throw Unavailable(answer->fault->message);
    }
    return *answer;
}

void LoginShell::clear_callbacks() {
    for (Request& request : requests_) {
        request.callback = {};
    }
}

} // namespace ztune::batch
