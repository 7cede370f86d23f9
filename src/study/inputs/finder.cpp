#include "study/inputs/finder.hpp"

#include "patch/shell/command_layout.hpp"
#include "util/files.hpp"

namespace ztune::inputs {
namespace {

constexpr std::size_t max_files = 2000;
constexpr std::size_t max_path_length = 1024;
/// A config file with more text than this is not searched for the names of other files.
constexpr std::size_t max_scanned_bytes = std::size_t{256} << 10U;

bool is_literal_path(std::string_view path) {
    return std::ranges::none_of(path, [](char c) { return static_cast<unsigned char>(c) < ' '; });
}

/// Follows what a config file includes or points to, as in `deepspeed: ds_config.json`.
void scan_config(InputFinder& finder, ShellContext context, const FoundFile& file) {
    if (file.text.size() > max_scanned_bytes) {
        return;
    }
    context.folders.push_back(file.folder());
    std::string key;
    for (const std::string& line : split(file.text, "\n")) {
        for (const std::string& word : split(line.substr(0, line.find('#')), " \t\r\"',=[]{}")) {
            if (contains(base_name(word), ".")) {
                scan_value(finder, context, key, word, FileRole::possible_output);
            }
            key = word == ":" || word == "-" ? key : word;
        }
    }
}

} // namespace

std::string joined_path(std::string_view folder, std::string_view path) {
    std::string joined = (fs::path(folder) / path).lexically_normal().string();
    if (joined.size() > 1 && joined.ends_with('/')) {
        joined.pop_back();
    }
    return joined;
}

std::string ShellContext::absolute(std::string_view word) const {
    const auto home = variables.find("HOME");
    if (home != variables.end() && (word == "~" || word.starts_with("~/"))) {
        return joined_path(home->second, "." + std::string(word.substr(1)));
    }
    return joined_path(folders.at(0), word);
}

std::string ShellContext::host_path(const std::string& path) const {
    for (const Mount& mount : mounts) {
        if ((path + "/").starts_with(mount.container + "/")) {
            return mount.host + path.substr(mount.container.size());
        }
    }
    return mounts_only ? "" : path;
}

const InputFile* FileCache::find(const std::string& path) {
    if (!files_.contains(path)) {
        pending_.insert(path);
        if (reader_->is_remote()) {
            return nullptr;
        }
        fetch_pending();
    }
    const std::optional<InputFile>& file = files_[path];
    return file ? &*file : nullptr;
}

bool FileCache::fetch_pending() {
    const Strings paths(pending_.begin(), pending_.end());
    pending_.clear();
    InputReader::Files fetched = reader_->read(paths);
    for (const std::string& path : paths) {
        files_[path] = std::move(fetched[path]);
    }
    return !paths.empty();
}

std::optional<FoundFile> InputFinder::locate(const ShellContext& context, std::string_view word) {
    if (word.empty() || word.size() > max_path_length || files_.size() >= max_files) {
        return std::nullopt;
    }
    for (const std::string& folder : context.folders) {
        const std::string inside =
            word.starts_with('~') ? context.absolute(word) : joined_path(folder, word);
        const std::string path = context.host_path(inside);
        if (!path.starts_with('/') || !is_literal_path(path) || is_installed(path)) {
            continue;
        }
        if (const InputFile* const file = cache_->find(path)) {
            return FoundFile{path, inside, file->bytes};
        }
    }
    return std::nullopt;
}

bool InputFinder::add(const FoundFile& file, FileRole role) {
    const std::string_view name = base_name(file.path);
    const auto mentions_file = [&](std::string_view text) { return contains(text, name); };
    const bool is_code = role == FileRole::program && !has(file.text, '\0');
    // Any earlier program may have generated a config file. Code is rarely generated, so it counts
    // as a possible output only if an earlier program mentions its name.
    const bool may_be_generated =
        is_code ? mentions_file(earlier_words_) || std::ranges::any_of(earlier_code_, mentions_file)
                : !earlier_words_.empty();
    if (!files_.emplace(file.path, may_be_generated ? FileRole::possible_output : role).second) {
        return false;
    }
    if (is_code && has_extension(name, "py")) {
        current_code_.push_back(file.text);
    }
    return true;
}

void InputFinder::record_write(const std::string& path) {
    std::string_view tail = path;
    while (tail.starts_with("../")) {
        tail.remove_prefix(3);
    }
    written_.emplace(tail);
}

void InputFinder::record_program(std::string_view words, bool builds) {
    earlier_words_ += fmt::format("{}\n", words);
    std::ranges::copy(std::exchange(current_code_, {}), std::back_inserter(earlier_code_));
    has_built_ = has_built_ || builds;
}

std::map<std::string, FileRole> InputFinder::files() const {
    std::map<std::string, FileRole> files = files_;
    for (auto& [path, role] : files) {
        role = may_write_configs_ && role == FileRole::config ? FileRole::possible_output : role;
    }
    for (const std::string& written : written_) {
        std::erase_if(files, [&](const auto& file) {
            return file.first == written || file.first.ends_with("/" + written);
        });
        // Only the running job knows the folder, so any file of that name may be meant.
        for (auto& [path, role] : files) {
            if (!is_literal_path(written) && base_name(path) == base_name(written)) {
                role = FileRole::possible_output;
            }
        }
    }
    return files;
}

bool scan_value(InputFinder& finder, const ShellContext& context, std::string_view option,
                std::string_view value, FileRole at_best) {
    const bool holds_arguments = value.starts_with('@');
    const auto role = holds_arguments ? FileRole::config : role_by_name(option, value);
    const auto file =
        role ? finder.locate(context, value.substr(holds_arguments ? 1 : 0)) : std::nullopt;
    if (!role || !file || has(file->text, '\0')) {
        return false;
    }
    if (!finder.add(*file, std::max(*role, at_best))) {
        return true;
    }
    if (has_extension(file->path, "py")) {
        scan_python(finder, context, {PythonCall::Kind::file, file->job_path, {}, false});
    } else {
        scan_config(finder, context, *file);
    }
    return true;
}

bool scan_arguments(InputFinder& finder, const ShellContext& context, const Strings& words) {
    bool found = false;
    std::string option;
    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos && shell::is_option(word)) {
            option = word;
            continue;
        }
        const std::string value = word.substr(equals + 1);
        option = equals == std::string::npos ? option : word.substr(0, equals);
        for (const std::string& item : split(value, ",")) {
            found = scan_value(finder, context, option, item) || found;
        }
        if (is_output_option(option) && !value.empty()) {
            finder.record_write(context.host_path(context.absolute(value)));
        }
        option.clear();
    }
    return found;
}

} // namespace ztune::inputs
