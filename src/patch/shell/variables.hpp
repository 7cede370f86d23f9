#pragma once

#include "patch/shell/source_text.hpp"

#include <map>
#include <memory>
#include <set>

namespace ztune::shell {

/// One value that a variable may have.
struct VariableValue {
    enum class Kind : std::uint8_t { unknown, text, array };

    Kind kind = Kind::unknown;
    SourceChars chars;
    Fields items;
};

/// The values that a variable may have, depending on the branches taken. Never empty.
using PossibleValues = std::shared_ptr<const std::vector<VariableValue>>;

/// What is known of a shell's variables at one point. `@` is its positional parameters.
class Variables {
public:
    [[nodiscard]] PossibleValues get(const std::string& name) const;
    void set(const std::string& name, std::vector<VariableValue> values);
    void set(const std::string& name, PossibleValues values) { values_[name] = std::move(values); }
    void set_unknown(const std::string& name) { values_.erase(name); }
    void set_arguments(Fields arguments);

    void mark_exported(const std::string& name) { exported_.insert(name); }
    [[nodiscard]] bool is_exported(const std::string& name) const {
        return exported_.contains(name);
    }
    /// Exports every variable that is set from now on, like `set -a`.
    void export_all() { export_all_ = true; }
    /// Returns the variables that a child shell starts with.
    [[nodiscard]] Variables inherited() const;

    /// Adds the possible values from `other`, at a point where two paths through the script join.
    void merge(const Variables& other);

    [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
    std::map<std::string, PossibleValues> values_;
    std::set<std::string> exported_;
    bool export_all_ = false;
};

} // namespace ztune::shell
