#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ztune {

namespace fs = std::filesystem;

/// Throws "cannot <action> <path>: <errno>", as `Unavailable` if the disk is full and otherwise as
/// `Error`.
[[noreturn]] void fail_on_file(std::string_view action, const fs::path& path);

/// An open file, which child processes do not inherit.
class File {
public:
    static constexpr mode_t default_mode = 0666;
    static constexpr mode_t owner_only = 0600;

    /// `flags` are those of open(2).
    File(const fs::path& path, int flags, mode_t mode = default_mode);
    /// Returns nothing if the file is missing, or if it exists and `flags` has `O_EXCL`.
    static std::optional<File> try_open(const fs::path& path, int flags,
                                        mode_t mode = default_mode);
    /// Returns the read end and the write end of a new pipe.
    static std::pair<File, File> pipe();
    /// Returns an unnamed file that contains `bytes`, positioned at its start.
    static File temporary(std::string_view bytes);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] std::uint64_t size() const;
    /// Reads up to `limit` bytes. Returns an empty string at the end of the file.
    [[nodiscard]] std::string read(std::size_t limit) const;
    void seek(std::uint64_t offset) const;
    void write(std::string_view bytes) const;
    /// Returns the number of bytes written.
    [[nodiscard]] std::size_t write_some(std::string_view bytes) const;
    void truncate(std::uint64_t length) const;
    void sync() const;
    /// Requests a pipe buffer of this size. The system may ignore the request.
    void set_pipe_size(std::size_t size) const;

    /// Locks one byte until the file is closed. Returns false if another process holds the lock.
    [[nodiscard]] bool try_lock(std::int64_t byte = 0) const;
    void unlock(std::int64_t byte) const;
    /// Returns the other process that holds the lock on `byte`, if any.
    [[nodiscard]] std::optional<pid_t> lock_holder(std::int64_t byte = 0) const;
    /// Takes a lock that lasts while any process has a copy of this descriptor open. Returns false
    /// if the lock is already held. Returns true if the file system does not support such locks.
    [[nodiscard]] bool try_lock_inheritably() const;

private:
    File(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}

    int descriptor_ = -1;
    fs::path path_;
};

/// Returns the file's content. Throws `Error` if it is larger than `limit` bytes.
std::string read_file(const fs::path& path, std::size_t limit);
void read_in_chunks(const fs::path& path, const std::function<void(std::string_view)>& consume);

/// Writes a file so that readers see either the old content or the new, never a part.
void write_atomically(const fs::path& path, std::string_view bytes,
                      mode_t mode = File::default_mode);

void make_directories(const fs::path& path);

/// Returns `path` relative to `folder` if it is inside, and otherwise unchanged. Both must be
/// absolute.
fs::path relative_if_below(const fs::path& path, const fs::path& folder);

/// Returns a relative path if `path` is inside the current folder, and otherwise an absolute one.
std::string display_path(const fs::path& path);

/// Resolves `path` against `folder`, and expands a leading `~` to the home folder.
fs::path resolve_path(const fs::path& folder, std::string_view path);

} // namespace ztune
