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
        read_only, ///< a file of an older format is left as it is
    };

    Store(const std::filesystem::path& path, Open open);
    ~Store();

    /// Absolute, with links resolved.
    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

    /// The one last run comes first.
    [[nodiscard]] Strings study_names() const;
    [[nodiscard]] std::optional<StudyRecord> find_study(const std::string& name) const;
    /// Makes it the study last run. A changed spec is kept as a new revision. Any trials are
    /// saved in the same commit.
    void save_study(const StudyRecord& study, const std::vector<const Trial*>& trials = {});

    /// In order of their numbers.
    [[nodiscard]] std::vector<Trial> trials(const std::string& study_id) const;
    /// Returns the names of the jobs of all its studies.
    [[nodiscard]] std::set<std::string> job_names() const;
    void save_trials(const std::string& study_id, const std::vector<const Trial*>& trials);
    void erase_trials(const std::string& study_id);

private:
    template <typename Step> auto transact(const char* begin, Step step) const;

    std::filesystem::path path_;
    std::unique_ptr<SQLite::Database> database_;
};

} // namespace ztune
