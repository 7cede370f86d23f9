#include "analysis/node_effects.hpp"
#include "search/search_helpers.hpp"

using namespace ztune;

namespace {

using Placements = std::vector<JobPlacement>;
using EffectKind = NodeEffect::Kind;

const Spec& two_float_spec() {
    static const Spec spec =
        search_spec("{a: {type: float, low: 0, high: 1}, b: {type: float, low: 0, high: 1}}");
    return spec;
}

/// Returns jobs at random points of a quadratic, which run one after another and rotate over
/// identical nodes.
Placements random_placements(int trials, int nodes, double noise = 0.03, int seed = 1) {
    const EncodedSpace space(two_float_spec());
    Random random(seed, 1);
    Placements placements;
    for (int k = 0; k < trials; ++k) {
        const UnitVector x = space.sample(random);
        const double loss = 1 + (4 * std::pow(x[0] - 0.3, 2)) + (3 * std::pow(x[1] - 0.7, 2));
        placements.push_back({fmt::format("n{}", k % nodes), k + 0.0, k + 1.0,
                              loss * std::exp(noise * random.normal()), x});
    }
    return placements;
}

void scale_loss(JobPlacement& placement, double factor) {
    placement.loss = placement.loss.value_or(0) * factor;
}

Placements with_slow_node(Placements placements, const std::string& node, double factor) {
    for (JobPlacement& placement : placements) {
        scale_loss(placement, placement.node == node ? factor : 1);
    }
    return placements;
}

/// Every third job gets a neighbour with no value, on that node.
Placements with_overlap(Placements placements, const std::string& node, double factor) {
    for (std::size_t k = 0, count = placements.size(); k < count; k += 3) {
        scale_loss(placements[k], factor);
        placements.push_back({node, placements[k].start, placements[k].end, {}, {}});
    }
    return placements;
}

std::vector<NodeEffect> effects_for(const Placements& placements) {
    return find_node_effects(EncodedSpace(two_float_spec()), placements);
}

NodeEffect check_only_effect(const Placements& placements, EffectKind kind, const std::string& node,
                             double change) {
    const auto effects = effects_for(placements);
    REQUIRE(effects.size() == 1);
    CHECK(effects[0].kind == kind);
    CHECK(effects[0].node == node);
    CHECK(std::abs(effects[0].change - change) < 0.06);
    return effects[0];
}

} // namespace

TEST_CASE("a node that differs is named, with the size of its effect") {
    const Placements placements = with_slow_node(random_placements(36, 4), "n2", 1.3);
    CHECK(check_only_effect(placements, EffectKind::node, "n2", 0.3).jobs == 9);
    check_only_effect(with_slow_node(random_placements(36, 4, 0), "n2", 1.3), EffectKind::node,
                      "n2", 0.3);
    check_only_effect(with_slow_node(random_placements(36, 4), "n1", 0.7), EffectKind::node, "n1",
                      -0.3);

    Placements with_outliers = placements;
    scale_loss(with_outliers[4], 10);
    scale_loss(with_outliers[21], 6);
    check_only_effect(with_outliers, EffectKind::node, "n2", 0.3);

    Placements rates = placements;
    for (JobPlacement& placement : rates) {
        placement.loss = -1000 / placement.loss.value_or(0);
    }
    CHECK(check_only_effect(rates, EffectKind::node, "n2", 1 - (1 / 1.3)).relative);

    Placements around_zero = random_placements(36, 4, 0.01);
    for (JobPlacement& placement : around_zero) {
        placement.loss = placement.loss.value_or(0) - (placement.node == "n3" ? 1.5 : 2);
    }
    CHECK_FALSE(check_only_effect(around_zero, EffectKind::node, "n3", 0.5).relative);
}

TEST_CASE("of two nodes the worse is named, and two slow ones both are") {
    check_only_effect(with_slow_node(random_placements(30, 2), "n0", 1.3), EffectKind::node, "n0",
                      0.3);
    check_only_effect(with_slow_node(random_placements(30, 2), "n1", 1.3), EffectKind::node, "n1",
                      0.3);
    std::set<std::string> named;
    for (const NodeEffect& one : effects_for(
             with_slow_node(with_slow_node(random_placements(40, 4), "n0", 1.3), "n3", 1.3))) {
        named.insert(one.node);
    }
    CHECK(named == std::set<std::string>{"n0", "n3"});
}

TEST_CASE("every trial of a long study counts") {
    check_only_effect(with_slow_node(random_placements(1500, 100), "n57", 1.1), EffectKind::node,
                      "n57", 0.1);
}

TEST_CASE("an overlap is named where it is on one node and makes values worse") {
    const NodeEffect effect = check_only_effect(with_overlap(random_placements(36, 1), "n0", 1.3),
                                                EffectKind::overlap, "n0", 0.3);
    CHECK(effect.jobs == 12);
    CHECK(effect.neighbours == 1);
    CHECK(effect.other_neighbours == 0);
    CHECK(effects_for(with_overlap(random_placements(36, 1), "elsewhere", 1.3)).empty());
    CHECK(effects_for(with_overlap(random_placements(36, 1), "n0", 0.7)).empty());
}

TEST_CASE("identical nodes are seldom reported as different") {
    for (const double noise : {0.0, 0.03, 0.5}) {
        int alarms = 0;
        for (int seed = 0; seed < 20; ++seed) {
            alarms +=
                effects_for(with_overlap(random_placements(36, 4, noise, seed), "n0", 1)).empty()
                    ? 0
                    : 1;
        }
        CAPTURE(noise);
        CHECK(alarms <= 1);
    }
}

TEST_CASE("a node is not reported because of its points, an outlier, a drift or a tiny effect") {
    Placements by_point = random_placements(40, 1);
    for (JobPlacement& placement : by_point) {
        placement.node = placement.point[0] > 0.7 ? "big" : "small";
    }
    CHECK(effects_for(by_point).empty());

    Placements outlier = random_placements(36, 12);
    scale_loss(outlier[5], 20);
    CHECK(effects_for(outlier).empty());

    Placements drifting = random_placements(40, 1);
    for (JobPlacement& placement : drifting) {
        placement.node = fmt::format("n{}", static_cast<int>(placement.start) / 10);
        scale_loss(placement, 1 + (placement.start / 100));
    }
    CHECK(effects_for(drifting).empty());
    CHECK(effects_for(with_slow_node(random_placements(240, 4, 0), "n0", 1.005)).empty());
}

TEST_CASE("no effect is reported for nodes with one trial each, or for equal values") {
    CHECK(effects_for(with_slow_node(random_placements(40, 40), "n7", 1.5)).empty());
    CHECK(effects_for(with_slow_node(random_placements(8, 2), "n1", 2)).empty());
    for (const double loss : {0.0, 0.1, -1e308}) {
        Placements placements = random_placements(36, 4);
        for (JobPlacement& placement : placements) {
            placement.loss = loss;
        }
        CHECK(effects_for(placements).empty());
    }
}
