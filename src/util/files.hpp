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

/// Throws `errno` as "cannot <action> <path>: ...": `Unavailable` for a full disk, else `Error`.
[[noreturn]] void fail_on_file(std::string_view action, const fs::path& path);

/// An open file, never inherited by other programs.
class File {
public:
    static constexpr mode_t default_mode = 0666;
    static constexpr mode_t owner_only = 0600;

    /// `flags` are those of open(2).
    File(const fs::path& path, int flags, mode_t mode = default_mode);
    /// Nothing where the file is missing, or where it exists in spite of `O_EXCL`.
    static std::optional<File> try_open(const fs::path& path, int flags,
                                        mode_t mode = default_mode);
    /// The end to read from, and the end to write to.
    static std::pair<File, File> pipe();
    /// A file with no name that holds these bytes, to be read from its start.
    static File temporary(std::string_view bytes);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] std::uint64_t size() const;
    /// Up to `limit` bytes; empty at the end.
    [[nodiscard]] std::string read(std::size_t limit) const;
    void seek(std::uint64_t offset) const;
    void write(std::string_view bytes) const;
    /// Returns how many of the bytes it wrote.
    [[nodiscard]] std::size_t write_some(std::string_view bytes) const;
    void truncate(std::uint64_t length) const;
    void sync() const;
    /// Asks for a pipe to hold this much. It may not.
    void set_pipe_size(std::size_t size) const;

    /// Takes this process's lock on one byte, until the file is closed. False if another has it.
    [[nodiscard]] bool try_lock(std::int64_t byte = 0) const;
    void unlock(std::int64_t byte) const;
    /// The other process that holds the lock on that byte.
    [[nodiscard]] std::optional<pid_t> lock_holder(std::int64_t byte = 0) const;
    /// Takes a lock that lasts while any copy of this descriptor is open, in any process. False
    /// if it is held already; true also where the file system has no such locks.
    [[nodiscard]] bool try_lock_inheritably() const;

private:
    File(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}

    int descriptor_ = -1;
    fs::path path_;
};

/// The whole file, which is refused if it has more than `limit` bytes.
std::string read_file(const fs::path& path, std::size_t limit);
void read_in_chunks(const fs::path& path, const std::function<void(std::string_view)>& consume);

/// Readers see the old content or the new, never a part.
void write_atomically(const fs::path& path, std::string_view bytes,
                      mode_t mode = File::default_mode);

void make_directories(const fs::path& path);

/// `path` relative to `folder` if it lies below that, else unchanged. Both are absolute.
fs::path relative_if_below(const fs::path& path, const fs::path& folder);

/// Relative to the current folder where it lies below it, else absolute.
std::string display_path(const fs::path& path);

/// `path` as seen from `folder`, with a leading `~` standing for the home folder.
fs::path resolve_path(const fs::path& folder, std::string_view path);

} // namespace ztune
