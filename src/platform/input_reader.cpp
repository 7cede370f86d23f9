#include "platform/input_reader.hpp"

#include "util/files.hpp"

#include <sys/stat.h>

#include <cstdlib>

namespace ztune {
namespace {

class LocalInputReader : public InputReader {
public:
    Files read(const Strings& paths) override {
        Files files;
        for (const std::string& path : paths) {
            files[path] = read_one(path);
        }
        return files;
    }

    std::string version(const std::string& path) override {
        struct stat info{};
        if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
            std::cmp_greater(info.st_size, max_file_size)) {
            return "";
        }
#ifdef __APPLE__
        const timespec modified = info.st_mtimespec;
#else
        const timespec modified = info.st_mtim;
#endif
        return fmt::format("{},{},{}.{}", info.st_size, info.st_ino, modified.tv_sec,
                           modified.tv_nsec);
    }

    [[nodiscard]] std::string describe(const std::string& path) const override {
        return display_path(path);
    }

    std::optional<std::string> inherited_variable(const std::string& name) override {
        const char* const value = std::getenv(name.c_str());
        return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
    }

private:
    std::optional<InputFile> read_one(const std::string& path) {
        // The version is read first, so that the next check notices a write during the read.
        std::string before = version(path);
        if (before.empty()) {
            return std::nullopt;
        }
        try {
            return InputFile{std::move(before), read_file(path, max_file_size)};
        } catch (const Error&) {
            return std::nullopt;
        }
    }
};

} // namespace

std::unique_ptr<InputReader> local_input_reader() {
    return std::make_unique<LocalInputReader>();
}

std::optional<std::string> InputCache::read(const std::string& path) {
    if (!texts_.contains(path)) {
        const std::optional<InputFile> file = location_.reader->read({path})[path];
        texts_[path] = file && !has(file->bytes, '\0') ? std::optional(file->bytes) : std::nullopt;
    }
    return texts_[path];
}

isolation::JobHost shared_file_system_host(const std::string& submit_dir, InputCache& inputs) {
    const InputLocation& location = inputs.location();
    isolation::JobHost host;
    host.has_local_files = !location.reader->is_remote();
    host.submit_dir = submit_dir;
    host.start_dir =
        location.start_dir == "~" ? "~" : (fs::path(submit_dir) / location.start_dir).string();
    host.read_file = [&inputs](const std::string& path) { return inputs.read(path); };
    return host;
}

} // namespace ztune
