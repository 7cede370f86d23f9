#include "search/spec_checks/parameter_groups.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ztune {

std::vector<std::vector<std::size_t>> parameter_groups(const SearchSpace& space) {
    std::set<std::string_view> parents;
    for (const Parameter& parameter : space) {
        for (const Condition& condition : parameter.when) {
            parents.insert(condition.parent);
        }
    }
    std::vector<std::vector<std::size_t>> groups;
    std::map<std::string, std::vector<std::size_t>> by_condition;
    for (std::size_t i = 0; i < space.size(); ++i) {
        std::string conditions;
        for (const Condition& condition : space[i].when) {
            conditions += condition.parent + Value::from_list(condition.values.items()).text();
        }
        (parents.contains(space[i].name) ? groups.emplace_back() : by_condition[conditions])
            .push_back(i);
    }
    for (const auto& [conditions, members] : by_condition) {
        if (members.size() > max_checked_singly) {
            groups.push_back(members);
            continue;
        }
        for (const std::size_t i : members) {
            groups.push_back({i});
        }
    }
    std::ranges::sort(groups, {}, [](const auto& group) { return group[0]; });
    return groups;
}

} // namespace ztune
