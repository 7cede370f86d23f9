// Each parameter of a group gets two values, and a random code whose bits say which of them it has
// in each job. A phrase that is in exactly the jobs where a parameter has one of its values must
// come from that parameter, since no other has that code.
#include "search/screening.hpp"

#include "search/feasibility_checks.hpp"
#include "search/parameter_groups.hpp"
#include "search/random.hpp"
#include "util/error.hpp"

#include <array>
#include <unordered_map>
#include <unordered_set>

namespace ztune {
namespace {

/// One bit for each job. An unrelated phrase matches a code with a chance of one in two billion.
using JobMask = std::uint32_t;
constexpr unsigned screening_jobs = 32;

/// Enough to join an option or a variable to its value, as in `"name":"LR","value":"1"`.
constexpr std::size_t max_phrase_words = 3;

/// Sets `bit` in the entry of each run of a few words in the text, by its hash.
void mark_phrases(std::string_view text, JobMask bit,
                  std::unordered_map<std::size_t, JobMask>& phrases) {
    // A config file's line ends and quotes are escaped, as in `a: 1\nb: \"x\"`.
    constexpr std::string_view separators = " \"',:;\\{}[]()";
    std::array<std::size_t, max_phrase_words> starts{};
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) < text.size();) {
        std::ranges::rotate(starts, starts.begin() + 1);
        starts.back() = at;
        at = std::min(text.find_first_of(separators, at), text.size());
        for (const std::size_t start : starts) {
            phrases[std::hash<std::string_view>()(text.substr(start, at - start))] |= bit;
        }
    }
}

/// The end of the parameter's range that is further from this value.
Value farthest_end(const Parameter& parameter, const Value& value) {
    return parameter.from_unit(parameter.to_unit(value).value_or(0) < 0.5 ? 1 : 0);
}

struct ScreenedParameter {
    /// In the point's values.
    std::size_t position = 0;
    Value other;
    JobMask mask = 0;
};

void screen_group(const Point& start, const std::vector<ScreenedParameter>& factors,
                  const RenderJob& render, std::set<std::string>& effective) {
    std::unordered_map<std::size_t, JobMask> phrases;
    for (unsigned job = 0; job < screening_jobs; ++job) {
        const JobMask bit = JobMask{1} << job;
        Point point = start;
        for (const ScreenedParameter& factor : factors) {
            if ((factor.mask & bit) != 0) {
                point.values[factor.position].second = factor.other;
            }
        }
        try {
            mark_phrases(render(point), bit, phrases);
        } catch (const Error&) {
            return; // The point may break a constraint, so this is no fault of the spec.
        }
    }
    std::unordered_set<JobMask> found;
    for (const auto& [hash, code] : phrases) {
        found.insert(code);
    }
    for (const ScreenedParameter& factor : factors) {
        if (found.contains(factor.mask) || found.contains(~factor.mask)) {
            effective.insert(start.values[factor.position].first);
        }
    }
}

} // namespace

std::set<std::string> screen_for_effects(const Spec& spec, const Point& first,
                                         const RenderJob& render) {
    std::set<std::string> effective;
    Random random(0, 0);
    for (const std::vector<std::size_t>& group : parameter_groups(spec.space)) {
        if (group.size() == 1) {
            continue;
        }
        const Parameter& leader = spec.space[group[0]];
        const auto start = first.find(leader.name) != nullptr
                               ? first
                               : feasible_point_near(spec, first, leader.name, leader.from_unit(0));
        if (!start) {
            continue;
        }
        std::unordered_map<std::string_view, std::size_t> positions;
        for (const auto& [name, value] : start->values) {
            positions.emplace(name, positions.size());
        }
        std::vector<ScreenedParameter> factors;
        for (const std::size_t axis : group) {
            const std::size_t position = positions.at(spec.space[axis].name);
            factors.push_back({position,
                               farthest_end(spec.space[axis], start->values[position].second),
                               static_cast<JobMask>(random.bits())});
        }
        screen_group(*start, factors, render, effective);
    }
    return effective;
}

} // namespace ztune
