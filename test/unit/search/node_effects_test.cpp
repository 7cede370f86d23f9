#include "search/node_effects.hpp"
#include "search/studies.hpp"

using namespace ztune;

namespace {

using Stays = std::vector<Stay>;
using Kind = NodeEffect::Kind;

const Spec& plane() {
    static const Spec spec =
        search_spec("{a: {type: float, low: 0, high: 1}, b: {type: float, low: 0, high: 1}}");
    return spec;
}

/// Random points of a bowl, one after another, on like nodes in turn.
Stays study(int trials, int nodes, double noise = 0.03, int seed = 1) {
    const Domain domain(plane());
    Random random(seed, 1);
    Stays stays;
    for (int k = 0; k < trials; ++k) {
        const Units x = domain.draw(random);
        const double loss = 1 + (4 * std::pow(x[0] - 0.3, 2)) + (3 * std::pow(x[1] - 0.7, 2));
        stays.push_back({fmt::format("n{}", k % nodes), k + 0.0, k + 1.0,
                         loss * std::exp(noise * random.normal()), x});
    }
    return stays;
}

void scale(Stay& stay, double factor) {
    stay.loss = stay.loss.value_or(0) * factor;
}

Stays slowed(Stays stays, const std::string& node, double factor) {
    for (Stay& stay : stays) {
        scale(stay, stay.node == node ? factor : 1);
    }
    return stays;
}

/// Every third job gets a neighbour with no value, on that node.
Stays crowded(Stays stays, const std::string& node, double factor) {
    for (std::size_t k = 0, count = stays.size(); k < count; k += 3) {
        scale(stays[k], factor);
        stays.push_back({node, stays[k].from, stays[k].to, {}, {}});
    }
    return stays;
}

std::vector<NodeEffect> effects_in(const Stays& stays) {
    return node_effects_of(Domain(plane()), stays);
}

NodeEffect only_effect(const Stays& stays, Kind kind, const std::string& node, double change) {
    const auto effects = effects_in(stays);
    REQUIRE(effects.size() == 1);
    CHECK(effects[0].kind == kind);
    CHECK(effects[0].node == node);
    CHECK(std::abs(effects[0].change - change) < 0.06);
    return effects[0];
}

} // namespace

TEST_CASE("a node that differs is named, with the size of its effect") {
    const Stays stays = slowed(study(36, 4), "n2", 1.3);
    CHECK(only_effect(stays, Kind::node, "n2", 0.3).jobs == 9);
    only_effect(slowed(study(36, 4, 0), "n2", 1.3), Kind::node, "n2", 0.3);
    only_effect(slowed(study(36, 4), "n1", 0.7), Kind::node, "n1", -0.3);

    Stays with_flukes = stays;
    scale(with_flukes[4], 10);
    scale(with_flukes[21], 6);
    only_effect(with_flukes, Kind::node, "n2", 0.3);

    Stays rates = stays;
    for (Stay& stay : rates) {
        stay.loss = -1000 / stay.loss.value_or(0);
    }
    CHECK(only_effect(rates, Kind::node, "n2", 1 - (1 / 1.3)).relative);

    Stays around_zero = study(36, 4, 0.01);
    for (Stay& stay : around_zero) {
        stay.loss = stay.loss.value_or(0) - (stay.node == "n3" ? 1.5 : 2);
    }
    CHECK_FALSE(only_effect(around_zero, Kind::node, "n3", 0.5).relative);
}

TEST_CASE("of two nodes the worse is named, and two slow ones both are") {
    only_effect(slowed(study(30, 2), "n0", 1.3), Kind::node, "n0", 0.3);
    only_effect(slowed(study(30, 2), "n1", 1.3), Kind::node, "n1", 0.3);
    std::set<std::string> named;
    for (const NodeEffect& one : effects_in(slowed(slowed(study(40, 4), "n0", 1.3), "n3", 1.3))) {
        named.insert(one.node);
    }
    CHECK(named == std::set<std::string>{"n0", "n3"});
}

TEST_CASE("a long study's every trial counts") {
    only_effect(slowed(study(1500, 100), "n57", 1.1), Kind::node, "n57", 0.1);
}

TEST_CASE("an overlap is named where it is on one node and makes values worse") {
    const NodeEffect effect =
        only_effect(crowded(study(36, 1), "n0", 1.3), Kind::overlap, "n0", 0.3);
    CHECK(effect.jobs == 12);
    CHECK(effect.neighbours == 1);
    CHECK(effect.usual_neighbours == 0);
    CHECK(effects_in(crowded(study(36, 1), "elsewhere", 1.3)).empty());
    CHECK(effects_in(crowded(study(36, 1), "n0", 0.7)).empty());
}

TEST_CASE("like nodes are seldom blamed") {
    for (const double noise : {0.0, 0.03, 0.5}) {
        int alarms = 0;
        for (int seed = 0; seed < 20; ++seed) {
            alarms += effects_in(crowded(study(36, 4, noise, seed), "n0", 1)).empty() ? 0 : 1;
        }
        CAPTURE(noise);
        CHECK(alarms <= 1);
    }
}

TEST_CASE("a node is not blamed for its points, its outlier, a drift or a trifle") {
    Stays by_point = study(40, 1);
    for (Stay& stay : by_point) {
        stay.node = stay.point[0] > 0.7 ? "big" : "small";
    }
    CHECK(effects_in(by_point).empty());

    Stays fluke = study(36, 12);
    scale(fluke[5], 20);
    CHECK(effects_in(fluke).empty());

    Stays drifting = study(40, 1);
    for (Stay& stay : drifting) {
        stay.node = fmt::format("n{}", static_cast<int>(stay.from) / 10);
        scale(stay, 1 + (stay.from / 100));
    }
    CHECK(effects_in(drifting).empty());
    CHECK(effects_in(slowed(study(240, 4, 0), "n0", 1.005)).empty());
}

TEST_CASE("nothing is told of nodes with one trial each, or of values that are all the same") {
    CHECK(effects_in(slowed(study(40, 40), "n7", 1.5)).empty());
    CHECK(effects_in(slowed(study(8, 2), "n1", 2)).empty());
    for (const double loss : {0.0, 0.1, -1e308}) {
        Stays stays = study(36, 4);
        for (Stay& stay : stays) {
            stay.loss = loss;
        }
        CHECK(effects_in(stays).empty());
    }
}
