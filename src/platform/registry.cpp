#include "platform/registry.hpp"

#include "platform/batch/platform.hpp"
#include "platform/cloud/platform.hpp"
#include "platform/kubernetes/platform.hpp"
#include "platform/local/platform.hpp"

#include <ranges>

namespace ztune {

const std::vector<PlatformFactory>& platform_factories() {
    // `ztune init` asks the last factory first, because the first two accept almost any input.
    static const std::vector<PlatformFactory> factories{
        local::factory(),
        kube::factory(),
        batch::factory(),
        cloud::factory(),
    };
    return factories;
}

Spec parse_spec(const SpecSource& source) {
    std::vector<JobSection> sections;
    for (const PlatformFactory& factory : platform_factories()) {
        std::ranges::copy(factory.sections, std::back_inserter(sections));
    }
    return parse_spec(source, sections);
}

InspectedJob inspect_job(const InitRequest& request) {
    for (const PlatformFactory& factory : std::views::reverse(platform_factories())) {
        if (auto job = factory.inspect != nullptr ? factory.inspect(request) : std::nullopt) {
            return std::move(*job);
        }
    }
    fail("no back end can read {}", request.source);
}

Spec spec_for_local_orphans() {
    Spec spec;
    local::set_platform(spec, {});
    return spec;
}

} // namespace ztune
