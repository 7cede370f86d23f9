#include "platform/cloud/status.hpp"

#include <array>

namespace ztune::cloud {
namespace {

/// A regex and a GPU count. The first row that matches the entire machine type applies.
using GpuCountRow = std::pair<const char*, int>;

constexpr std::array aws_gpu_counts{
    GpuCountRow{R"(p2\.16xlarge)", 16},
    GpuCountRow{R"(p2\.xlarge|p3\.2xlarge|p5\.4xlarge)", 1},
    GpuCountRow{R"(p3\.8xlarge|p6e-gb\d+\.36xlarge)", 4},
    GpuCountRow{R"(p\d.*|g\d\w*\.48xlarge)", 8},
    GpuCountRow{R"(g7e\.12xlarge)", 2},
    GpuCountRow{R"(g\d\w*\.(12|24)xlarge)", 4},
    GpuCountRow{R"(g\d.*)", 1},
};

constexpr std::array azure_gpu_counts{
    GpuCountRow{R"(nc(4|8|16)as_t4_v3|nc24ads_a100_v4|nc40ads_h100_v5|n[cdv]6s?(_v\d|_promo)?)", 1},
    GpuCountRow{R"(nv12s_v3|nv(6|12|18|36)adm?s_a10_v5)", 1},
    GpuCountRow{
        R"(nc48ads_a100_v4|nc80adis_h100_v5|n[cdv]12s?(_v\d|_promo)?|nv24s_v3|nv72ads_a10_v5)", 2},
    GpuCountRow{R"(nc64as_t4_v3|nc96ads_a100_v4|n[cdv]24r?s?(_v\d|_promo)?|nv48s_v3)", 4},
    GpuCountRow{R"(nd(40|96).*)", 8},
};

template <typename Table> int look_up_gpu_count(const Table& table, const std::string& name) {
    for (const auto& [pattern, gpus] : table) {
        if (matches(fmt::format(R"((?i)\A(?:ml\.|standard_)?(?:{})\z)", pattern), name)) {
            return gpus;
        }
    }
    return 0;
}

} // namespace

int aws_gpu_count(const std::string& type) {
    return look_up_gpu_count(aws_gpu_counts, type);
}

int azure_gpu_count(const std::string& size) {
    return look_up_gpu_count(azure_gpu_counts, size);
}

} // namespace ztune::cloud
