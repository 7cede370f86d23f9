#pragma once

#include "patch/job_format.hpp"
#include "platform/input_reader.hpp"
#include "study/inputs/file_names.hpp"

#include <set>

/// Finds the scripts and config files that a job reads, without running it.
namespace ztune::inputs {

using Variables = std::map<std::string, std::string>;

/// What a command sees of the file system and the environment.
struct ShellContext {
    struct Mount {
        std::string host;
        std::string container;
    };

    /// The current folder, and then the earlier ones. Those are tried too, since a job often
    /// copies its files to a scratch folder that does not exist yet.
    Strings folders;
    Variables variables;
    std::vector<Mount> mounts;
    /// The command runs in a container that sees nothing but its mounts.
    bool mounts_only = false;

    /// Returns the absolute, normalised path that a word names from the current folder.
    [[nodiscard]] std::string absolute(std::string_view word) const;
    /// Returns the host's path for a path inside the container, or empty if there is none.
    [[nodiscard]] std::string host_path(const std::string& path) const;
};

/// Returns `path` as seen from `folder`, with no `.` or `..` in it.
std::string joined_path(std::string_view folder, std::string_view path);

/// Caches the files that have been read, and batches the requests to a remote reader.
class FileCache {
public:
    explicit FileCache(InputReader& reader) : reader_(&reader) {}

    /// Returns null if the file is missing, or if it is remote and has not been fetched yet.
    const InputFile* find(const std::string& path);
    /// Fetches the remote files that `find` was asked for. Returns false if there were none.
    bool fetch_pending();
    [[nodiscard]] InputReader& reader() const { return *reader_; }

private:
    InputReader* reader_;
    InputReader::Files files_;
    std::set<std::string> pending_;
};

/// A file that a command names.
struct FoundFile {
    /// The path at which ztune reads the file.
    std::string path;
    /// The path that the command sees, which differs in a container.
    std::string job_path;
    std::string_view text;

    [[nodiscard]] std::string folder() const { return joined_path(job_path, ".."); }
};

/// Collects the files of one job, in the order in which its commands run.
class InputFinder {
public:
    explicit InputFinder(FileCache& cache) : cache_(&cache) {}

    /// Returns the existing file that a word names, unless the file `is_installed`.
    std::optional<FoundFile> locate(const ShellContext& context, std::string_view word);
    /// Records a file. Returns false if it was known already.
    bool add(const FoundFile& file, FileRole role);
    /// Records that the job writes a file. A relative path matches every path that ends with it.
    void record_write(const std::string& path);
    /// Records that a program has run, which may have written any file that its words or its
    /// source code mention.
    void record_program(std::string_view words, bool builds);
    /// Records that a program writes to a path which it may have been given as its config file.
    void record_config_writer() { may_write_configs_ = true; }

    [[nodiscard]] bool has_built() const { return has_built_; }
    [[nodiscard]] InputReader& reader() const { return cache_->reader(); }
    /// Returns the files that the job reads and is not known to write.
    [[nodiscard]] std::map<std::string, FileRole> files() const;

private:
    FileCache* cache_;
    std::map<std::string, FileRole> files_;
    std::set<std::string> written_;
    /// The source code of the program that is being followed, and of those that ran before it.
    std::vector<std::string_view> current_code_;
    std::vector<std::string_view> earlier_code_;
    std::string earlier_words_;
    bool has_built_ = false;
    bool may_write_configs_ = false;
};

/// Follows the commands of a process, and the shell scripts that they run or source.
void scan_process(InputFinder& finder, const ProcessSpec& process, ShellContext context);

/// Records the config files and scripts among a program's arguments, and those that they name.
/// Returns whether there were any.
bool scan_arguments(InputFinder& finder, const ShellContext& context, const Strings& words);
/// Does the same for one option's or variable's value. The file gets no surer role than `at_best`.
bool scan_value(InputFinder& finder, const ShellContext& context, std::string_view option,
                std::string_view value, FileRole at_best = FileRole::program);

/// How a Python program is started.
struct PythonCall {
    enum class Kind : std::uint8_t { file, module, code };

    Kind kind = Kind::file;
    std::string program;
    Strings arguments;
    /// An argument names a config file, so a default path in the code is probably not used.
    bool has_config = false;
};

/// Records a Python program, the local modules that it imports, and the config files in its code.
void scan_python(InputFinder& finder, const ShellContext& context, const PythonCall& call);

/// If the program is a Hydra application, records the config files that Hydra composes for it.
void scan_hydra(InputFinder& finder, const ShellContext& context, const FoundFile& program,
                const Strings& arguments);

/// Throws `Error` if a script file that the job runs or sources overwrites one of the variables
/// before anything can have used it. ztune cannot fix that, because it never edits those files.
/// Does nothing if the files are not on this machine.
void check_variables_are_kept(const InputLocation& location, const ProcessSpec& process,
                              const Strings& variables);

} // namespace ztune::inputs
