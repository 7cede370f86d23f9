#pragma once

#include "util/files.hpp"

#include <cstdlib>

namespace ztune {

class TemporaryFolder {
public:
    explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path()) {
        std::string pattern = parent / "ztune-test-XXXXXX";
        if (::mkdtemp(pattern.data()) == nullptr) {
            fail_on_file("create", pattern);
        }
        path_ = pattern;
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    TemporaryFolder(TemporaryFolder&&) = delete;
    TemporaryFolder& operator=(TemporaryFolder&&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    fs::path operator/(std::string_view name) const { return path_ / name; }

private:
    fs::path path_;
};

} // namespace ztune
