#pragma once

#include "store/study_record.hpp"
#include "util/non_copyable.hpp"

#include <memory>
#include <set>

namespace SQLite {
class Database;
}

namespace ztune {

/// The SQLite file that holds studies. Each method is one transaction, and throws `Unavailable`
/// when the disk is full or busy, or `Error` when the file is unusable.
class Store : NonCopyable {
public:
    enum class Open : std::uint8_t {
        existing,
        or_create,
        read_only, ///< A file in an older format is migrated only in memory.
    };

    Store(const std::filesystem::path& path, Open open);
    ~Store();

    /// Returns the absolute path, with symbolic links resolved.
    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    /// Returns the names of the studies, starting with the most recently run.
    [[nodiscard]] Strings study_names() const;
    [[nodiscard]] std::optional<StudyRecord> find_study(const std::string& name) const;
    /// Saves the study and the trials in one commit, and marks the study as the most recently run.
    /// A changed spec is stored as a new revision.
    void save_study(const StudyRecord& study, const std::vector<const Trial*>& trials = {});

    /// Returns the study's trials, ordered by number.
    [[nodiscard]] std::vector<Trial> trials(const std::string& study_id) const;
    /// Returns the names of the jobs of all studies in the file.
    [[nodiscard]] std::set<std::string> job_names() const;
    void save_trials(const std::string& study_id, const std::vector<const Trial*>& trials);
    void erase_trials(const std::string& study_id);

private:
    template <typename Step> auto transact(const char* begin, Step step) const;

    std::filesystem::path path_;
    std::unique_ptr<SQLite::Database> database_;
};

} // namespace ztune
