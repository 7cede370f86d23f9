#include "io/process.hpp"

#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <sys/prctl.h>
#endif

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

namespace ztune {
namespace {

/// Returns the entries of a folder whose names are numbers.
std::vector<int> numbered_entries(const fs::path& folder) {
    std::vector<int> numbers;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        if (const auto number = parse_integer(entry.path().filename().string())) {
            numbers.push_back(static_cast<int>(*number));
        }
    }
    return numbers;
}

Strings merged_environment(std::map<std::string, std::string> variables) {
    variables.merge(environment_variables());
    Strings entries;
    for (const auto& [name, value] : variables) {
        entries.push_back(name + "=" + value);
    }
    return entries;
}

std::vector<char*> c_string_array(Strings& texts) {
    std::vector<char*> pointers;
    for (std::string& text : texts) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

int spawn_group_flag(SpawnOptions::Detach detach) {
    if (detach == SpawnOptions::Detach::no) {
        return 0;
    }
    return detach == SpawnOptions::Detach::new_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
}

} // namespace

pid_t spawn(const SpawnOptions& options) {
    Strings words = options.arguments;
    Strings variables = merged_environment(options.env);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (options.output != nullptr) {
        posix_spawn_file_actions_adddup2(&actions, options.output->descriptor(), STDOUT_FILENO);
    } else {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    }
    if (options.errors != nullptr) {
        posix_spawn_file_actions_adddup2(&actions, options.errors->descriptor(), STDERR_FILENO);
    } else if (!options.inherit_stderr) {
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (!options.workdir.empty()) {
        posix_spawn_file_actions_addchdir_np(&actions, options.workdir.c_str());
    }
    if (options.input != nullptr) {
        posix_spawn_file_actions_adddup2(&actions, options.input->descriptor(), STDIN_FILENO);
    } else if (!options.inherit_stdin) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             static_cast<short>(spawn_group_flag(options.detach) |
                                                POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    pid_t pid = 0;
    const int code = posix_spawnp(&pid, options.program.c_str(), &actions, &attributes,
                                  c_string_array(words).data(), c_string_array(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) {
        errno = code;
        fail_on_file("run", options.program);
    }
    return pid;
}

fs::path find_program(const std::string& name, const fs::path& folder) {
    std::vector<fs::path> candidates{resolve_path(folder, name)};
    const char* const path = contains(name, "/") ? nullptr : std::getenv("PATH");
    for (const std::string& entry : split(path != nullptr ? path : "", ":")) {
        candidates.push_back(fs::absolute(entry) / name);
    }
    std::error_code ignored;
    for (const fs::path& candidate : candidates) {
        if (fs::is_regular_file(candidate, ignored) && ::access(candidate.c_str(), X_OK) == 0) {
            return candidate;
        }
    }
    if (fs::is_regular_file(candidates[0], ignored)) {
        fail("{} is not executable; use chmod +x, or name its interpreter before it",
             display_path(candidates[0]));
    }
    fail("there is no program {}{}", display_path(candidates[0]),
         path != nullptr ? ", and PATH has none of that name" : "");
}

std::size_t raise_open_file_limit(std::size_t wanted) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit raised{std::min<rlim_t>(wanted, limit.rlim_max), limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0) {
        limit = raised;
    }
    return std::min<rlim_t>(wanted, limit.rlim_cur);
}

std::string describe_exit(int wait_status) {
    if (WIFSIGNALED(wait_status)) {
        const int signal = WTERMSIG(wait_status);
        return fmt::format("ended by signal {} ({})", signal, ::strsignal(signal));
    }
    const int code = WEXITSTATUS(wait_status);
    return code == 0 ? "" : fmt::format("exit code {}", code);
}

fs::path current_executable() {
#ifdef __APPLE__
    std::uint32_t size = 0;
    _NSGetExecutablePath(nullptr, &size);
    std::string path(size, '\0');
    _NSGetExecutablePath(path.data(), &size);
    return path.c_str();
#else
    // This path still works after the file is replaced. It also gives the child a different process
    // name, so `killall ztune` does not kill the child.
    return "/proc/self/exe";
#endif
}

std::string host_name() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

void fill_standard_descriptors() {
    int descriptor = 0;
    while (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        descriptor = ::open("/dev/null", O_RDWR);
    }
    ::close(descriptor);
}

void close_inherited_descriptors() {
    for (const int descriptor : numbered_entries("/dev/fd")) {
        if (descriptor > STDERR_FILENO) {
            ::close(descriptor);
        }
    }
}

void become_subreaper() {
#ifndef __APPLE__
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

std::vector<pid_t> processes_with_env(const std::string& variable) {
    std::vector<pid_t> found;
    for (const int pid : numbered_entries("/proc")) {
        std::ifstream variables(fmt::format("/proc/{}/environ", pid));
        for (std::string entry; std::getline(variables, entry, '\0');) {
            if (variable.ends_with(':') ? entry.starts_with(variable) : entry == variable) {
                found.push_back(pid);
            }
        }
    }
    return found;
}

std::vector<pid_t> child_processes() {
    std::vector<pid_t> children;
    const std::string self = std::to_string(::getpid());
    for (const int pid : numbered_entries("/proc")) {
        // The format is "pid (name) state parent ...", and the name may contain any character.
        std::string status;
        std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status, '\0');
        const Strings fields = split(status.substr(status.rfind(')') + 1), " ");
        if (fields.size() > 1 && fields[1] == self) {
            children.push_back(pid);
        }
    }
    return children;
}

} // namespace ztune
