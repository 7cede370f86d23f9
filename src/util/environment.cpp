#include "util/environment.hpp"

#include <cstdlib>

// NOLINTNEXTLINE(readability-redundant-declaration): no header declares this on macOS
extern "C" char** environ;

namespace ztune {

std::map<std::string, std::string> environment_variables() {
    std::map<std::string, std::string> variables;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return variables;
}

std::string getenv_or_empty(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

} // namespace ztune
