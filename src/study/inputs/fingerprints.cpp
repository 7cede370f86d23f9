#include "study/inputs/fingerprints.hpp"

#include "util/files.hpp"

#include <array>

namespace ztune::inputs {
namespace {

/// The names that are stored in the database, in the order of `FileRole`.
constexpr std::array<std::string_view, 3> role_names{"program", "config", "possible_output"};

std::string content_hash(std::string_view bytes) {
    return fmt::format("{:016x}", stable_hash(bytes));
}

} // namespace

std::map<std::string, FileRole> Fingerprints::find_files(const ScanTarget& command,
                                                         FileCache& cache) const {
    std::map<std::string, FileRole> files;
    for (const std::string& path : location_.reader->declared_inputs(command.job)) {
        files[path] = FileRole::program;
    }
    if (location_.workdir.empty()) {
        return files;
    }
    ShellContext context{{location_.workdir}, {}, {}, false};
    for (const std::string name : {"HOME", "PYTHONPATH"}) {
        if (const auto value = location_.reader->inherited_variable(name)) {
            context.variables[name] = *value;
        }
    }
    if (location_.start_dir != ".") {
        context.folders.insert(context.folders.begin(), context.absolute(location_.start_dir));
    }
    // Each pass over remote files finds the names of more files, which are fetched in one request.
    for (;;) {
        InputFinder finder(cache);
        for (const ProcessSpec& process : command.processes) {
            if (process.is_main) {
                scan_process(finder, process, context);
            }
        }
        if (!cache.fetch_pending()) {
            return finder.files();
        }
    }
}

void Fingerprints::record(const std::vector<ScanTarget>& commands) {
    std::map<std::string, Entry> files;
    if (location_.reader && !commands.empty()) {
        FileCache cache(*location_.reader);
        std::map<std::string, FileRole> common = find_files(commands[0], cache);
        for (std::size_t i = 1; i < commands.size() && !common.empty(); ++i) {
            const auto others = find_files(commands[i], cache);
            std::erase_if(common, [&](const auto& entry) { return !others.contains(entry.first); });
        }
        std::ranges::for_each(common, [&](const auto& entry) { cache.find(entry.first); });
        cache.fetch_pending();
        for (const auto& [path, role] : common) {
            if (const InputFile* const file = cache.find(path)) {
                const std::string hash = content_hash(file->bytes);
                files[path] = {role, hash, file->version, hash, file->version};
            }
        }
    }
    files_ = std::move(files);
    stored_ = {};
    has_dropped_ = false;
}

void Fingerprints::load_stored() {
    const std::string& before = stored_["workdir"].text();
    std::map<std::string, Entry> files;
    for (const auto& [stored_path, entry] : stored_["files"].members()) {
        std::string path = stored_path;
        if (before != location_.workdir) {
            // A file outside the workdir may or may not have moved with it.
            const fs::path relative = fs::path(path).lexically_relative(before);
            const std::string moved = joined_path(location_.workdir, relative.string());
            if (*relative.begin() != ".." || location_.reader->read({moved})[moved]) {
                path = moved;
            }
        }
        const auto* const role = std::ranges::find(role_names, entry["role"].text());
        const std::string& hash = entry["hash"].text();
        const std::string& version = entry["stamp"].text();
        files[path] = {role != role_names.end() ? static_cast<FileRole>(role - role_names.begin())
                                                : FileRole::possible_output,
                       hash, version, hash, version};
    }
    files_ = std::move(files);
    stored_ = {};
}

void Fingerprints::refresh(bool read_all) {
    if (!stored_.is_null()) {
        load_stored();
    }
    Strings paths;
    for (const auto& [path, file] : files_) {
        if (read_all || location_.reader->version(path) != file.version_now) {
            paths.push_back(path);
        }
    }
    if (paths.empty()) {
        return;
    }
    const InputReader::Files read = location_.reader->read(paths);
    for (const std::string& path : paths) {
        Entry& file = files_[path];
        const auto found = read.find(path);
        const std::optional<InputFile> now = found != read.end() ? found->second : std::nullopt;
        file.version_now = now ? now->version : "";
        if (found != read.end()) {
            file.hash_now = now ? content_hash(now->bytes) : "";
        }
    }
}

void Fingerprints::drop_outputs() {
    const auto dropped = std::erase_if(files_, [](const auto& entry) {
        const Entry& file = entry.second;
        const bool was_saved_unchanged =
            file.version_now != file.version && file.hash_now == file.hash;
        return (file.role == FileRole::config && was_saved_unchanged) ||
               (file.role == FileRole::possible_output &&
                (was_saved_unchanged || file.hash_now != file.hash));
    });
    has_dropped_ = has_dropped_ || dropped > 0;
}

void Fingerprints::poll() {
    if (!files_.empty() && location_.reader->is_remote()) {
        Strings paths;
        std::ranges::transform(files_, std::back_inserter(paths),
                               [](const auto& entry) { return entry.first; });
        location_.reader->poll(paths);
    }
}

Strings Fingerprints::changed() const {
    Strings names;
    for (const auto& [path, file] : files_) {
        if (file.hash_now != file.hash) {
            names.push_back(location_.reader->describe(path) +
                            (file.hash_now.empty() ? " (which is gone)" : ""));
        }
    }
    return names;
}

bool Fingerprints::was_written() const {
    return has_dropped_ || !changed().empty();
}

std::string Fingerprints::combined_hash() const {
    std::string hashes;
    for (const auto& [path, file] : files_) {
        hashes += file.role != FileRole::possible_output ? file.hash : "";
    }
    return content_hash(hashes);
}

Json Fingerprints::to_json() const {
    if (!stored_.is_null()) {
        return stored_;
    }
    Json files = Json::object();
    for (const auto& [path, file] : files_) {
        files.members().push_back(
            {path, Json::object({{"role", role_names.at(static_cast<std::size_t>(file.role))},
                                 {"hash", file.hash},
                                 {"stamp", file.version}})});
    }
    return Json::object({{"workdir", location_.workdir}, {"files", files}});
}

} // namespace ztune::inputs
