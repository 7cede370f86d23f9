#include "util/files.hpp"

#include "util/error.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace ztune {
namespace {

constexpr std::size_t file_chunk_size = std::size_t{64} * 1024;

struct flock write_lock(std::int64_t byte) {
    struct flock lock{};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    lock.l_start = byte;
    lock.l_len = 1;
    return lock;
}

} // namespace

void fail_on_file(std::string_view action, const fs::path& path) {
    const int code = errno;
    const std::string message = fmt::format("cannot {} {}: {}", action, path.string(),
                                            std::generic_category().message(code));
    if (code == ENOSPC || code == EDQUOT || code == EFBIG) {
        throw Unavailable(message);
    }
    throw Error(message);
}

File::File(const fs::path& path, int flags, mode_t mode)
    : File(::open(path.c_str(), flags | O_CLOEXEC, mode), path) {
    if (descriptor_ < 0) {
        fail_on_file("open", path);
    }
}

std::optional<File> File::try_open(const fs::path& path, int flags, mode_t mode) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
    if (descriptor >= 0) {
        return File(descriptor, path);
    }
    if (errno != ENOENT && errno != EEXIST) {
        fail_on_file("open", path);
    }
    return std::nullopt;
}

std::pair<File, File> File::pipe() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) {
        fail_on_file("create", "a pipe");
    }
    for (const int end : ends) {
        ::fcntl(end, F_SETFD, FD_CLOEXEC);
    }
    return {File(ends[0], "a pipe"), File(ends[1], "a pipe")};
}

File File::temporary(std::string_view bytes) {
    std::error_code error;
    const fs::path folder = fs::temp_directory_path(error);
    std::string name = ((error ? "/tmp" : folder) / "ztune-XXXXXX").string();
    const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) {
        fail_on_file("create", name);
    }
    ::unlink(name.c_str());
    File file(descriptor, name);
    file.write(bytes);
    file.seek(0);
    return file;
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
}

std::uint64_t File::size() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) {
        fail_on_file("inspect", path_);
    }
    return static_cast<std::uint64_t>(status.st_size);
}

std::string File::read(std::size_t limit) const {
    std::string bytes(limit, '\0');
    ssize_t count = 0;
    while ((count = ::read(descriptor_, bytes.data(), limit)) < 0) {
        if (errno != EINTR) {
            fail_on_file("read", path_);
        }
    }
    bytes.resize(static_cast<std::size_t>(count));
    return bytes;
}

void File::seek(std::uint64_t offset) const {
    if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) {
        fail_on_file("seek in", path_);
    }
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        bytes.remove_prefix(write_some(bytes));
    }
}

std::size_t File::write_some(std::string_view bytes) const {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) {
        fail_on_file("write", path_);
    }
    return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

void File::truncate(std::uint64_t length) const {
    if (::ftruncate(descriptor_, static_cast<off_t>(length)) != 0) {
        fail_on_file("truncate", path_);
    }
}

void File::sync() const {
    if (::fsync(descriptor_) != 0 && errno != EINVAL) {
        fail_on_file("write", path_);
    }
}

void File::set_pipe_size([[maybe_unused]] std::size_t size) const {
#ifdef __linux__
    ::fcntl(descriptor_, F_SETPIPE_SZ, static_cast<int>(size));
#endif
}

bool File::try_lock(std::int64_t byte) const {
    struct flock lock = write_lock(byte);
    if (::fcntl(descriptor_, F_SETLK, &lock) == 0) {
        return true;
    }
    if (errno != EACCES && errno != EAGAIN) {
        fail_on_file("lock", path_);
    }
    return false;
}

void File::unlock(std::int64_t byte) const {
    struct flock lock = write_lock(byte);
    lock.l_type = F_UNLCK;
    ::fcntl(descriptor_, F_SETLK, &lock);
}

std::optional<pid_t> File::lock_holder(std::int64_t byte) const {
    struct flock lock = write_lock(byte);
    if (::fcntl(descriptor_, F_GETLK, &lock) != 0) {
        fail_on_file("test the lock on", path_);
    }
    return lock.l_type == F_UNLCK ? std::nullopt : std::optional(lock.l_pid);
}

bool File::try_lock_inheritably() const {
    return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::string read_file(const fs::path& path, std::size_t limit) {
    std::string bytes;
    read_in_chunks(path, [&](std::string_view chunk) {
        if (bytes.append(chunk).size() > limit) {
            fail("{} is larger than the limit of {} MiB", path.string(), limit >> 20U);
        }
    });
    return bytes;
}

void read_in_chunks(const fs::path& path, const std::function<void(std::string_view)>& consume) {
    const File file(path, O_RDONLY);
    for (std::string chunk; !(chunk = file.read(file_chunk_size)).empty();) {
        consume(chunk);
    }
}

void write_atomically(const fs::path& path, std::string_view bytes, mode_t mode) {
    const fs::path partial = path.string() + ".partial";
    File(partial, O_WRONLY | O_CREAT | O_TRUNC, mode).write(bytes);
    if (::rename(partial.c_str(), path.c_str()) != 0) {
        fail_on_file("write", path);
    }
}

void make_directories(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) {
        errno = error.value();
        fail_on_file("create the folder", path);
    }
}

fs::path relative_if_below(const fs::path& path, const fs::path& folder) {
    const fs::path relative = path.lexically_relative(folder);
    return relative.empty() || *relative.begin() == ".." ? path : relative;
}

std::string display_path(const fs::path& path) {
    return relative_if_below(fs::absolute(path).lexically_normal(), fs::current_path()).string();
}

fs::path resolve_path(const fs::path& folder, std::string_view path) {
    const char* const home = std::getenv("HOME");
    if (home != nullptr && (path == "~" || path.starts_with("~/"))) {
        return home + std::string(path.substr(1));
    }
    return path.empty() || path == "." ? folder : folder / path;
}

} // namespace ztune
