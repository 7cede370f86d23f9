#pragma once

#include "core/base_job.hpp"
#include "patch/isolation/job_host.hpp"
#include "spec/spec.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

struct InputFile {
    /// Changes whenever the file is written, even with the same content. It is empty if unknown.
    std::string version;
    std::string bytes;
};

/// Reads the scripts and config files of a job in the place where the job finds them.
class InputReader : NonCopyable {
public:
    /// A larger file is assumed to be data, and counts as missing.
    static constexpr std::size_t max_file_size = std::size_t{4} << 20U;
    /// How often a remote reader refreshes the versions of its files.
    static constexpr Duration poll_interval = std::chrono::seconds(10);

    /// The files by path. A missing file has no value, and a file that this account is not allowed
    /// to request has no entry.
    using Files = std::map<std::string, std::optional<InputFile>>;

    virtual ~InputReader() = default;

    /// Blocks until the files are read. Throws `Unavailable` if their host is unreachable.
    virtual Files read(const Strings& paths) = 0;
    /// Returns a file's latest known version without blocking. It is empty for a missing file.
    virtual std::string version(const std::string& path) = 0;
    /// Lets a remote reader refresh the versions of these files in the background. It never blocks,
    /// and should be called about twice a second.
    virtual void poll(const Strings& /*paths*/) {}
    /// Whether each call of `read` costs a round trip.
    [[nodiscard]] virtual bool is_remote() const { return false; }
    /// Names a file in a message.
    [[nodiscard]] virtual std::string describe(const std::string& path) const = 0;

    /// Returns the inputs that a job lists outside its commands, such as its ConfigMaps.
    virtual Strings declared_inputs(const Json& /*job*/) { return {}; }
    /// Returns the value that a job inherits for a variable, if that is known.
    virtual std::optional<std::string> inherited_variable(const std::string& /*name*/) {
        return {};
    }
};

/// Where the jobs of a study find their files.
struct InputLocation {
    /// Null where ztune can read nothing, as for a managed cloud service.
    std::unique_ptr<InputReader> reader;
    /// The study's `workdir`. It is empty where ztune cannot see the jobs' file system.
    std::string workdir;
    /// The folder in which a job starts. It may be relative to `workdir`, or be `~`.
    std::string start_dir;
};

/// Reads each of a study's input files only once. A study stops anyway when one of them changes.
class InputCache {
public:
    explicit InputCache(InputLocation location) : location_(std::move(location)) {}

    [[nodiscard]] const InputLocation& location() const { return location_; }
    /// Returns the text of a file, or nothing if it is missing or binary.
    std::optional<std::string> read(const std::string& path);

private:
    InputLocation location_;
    std::map<std::string, std::optional<std::string>> texts_;
};

/// Describes a host whose files all jobs share. The result refers to `inputs`.
isolation::JobHost shared_file_system_host(const std::string& submit_dir, InputCache& inputs);

/// Reads the files of this machine.
std::unique_ptr<InputReader> local_input_reader();

} // namespace ztune
