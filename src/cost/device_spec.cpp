#include "cost/device_spec.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "cost/roofline.h"
#include "import/settings_file.h"
#include "semantics/devices.h"

namespace kinetrace {
namespace {

// A GeForce's tensor rates are fixed multiples of its fp32 rate. These are with sums in fp32, as
// PyTorch has them.
DeviceSpec geforce(const std::string& name, int series, double gb_per_s, double cache_mb,
                   double fp32) {
  return {name,
          gb_per_s,
          cache_mb,
          {0, 0, fp32, 2 * fp32, 2 * fp32, series >= 40 ? 4 * fp32 : 0,
           series >= 50 ? 16 * fp32 : 0, 8 * fp32},
          {0, fp32}};
}

// docs/roofline.md lists each one's source. AMD's MI250 and Intel's Max 1550 are two devices to
// PyTorch.
const std::vector<DeviceSpec>& known_specs() {
  // clang-format off
  static const std::vector<DeviceSpec> specs = {
    //             GB/s  cache   matrix: fp64, fp32, tf32, fp16, bf16, fp8, fp4, int8       vector: the same
    {"V100",        900,   6, {0, 0, 0, 125},                                           {7.8, 15.7, 0, 31.4}},
    {"V100-PCIe",   900,   6, {0, 0, 0, 112},                                           {7, 14}},
    {"A100-40GB",  1555,  40, {19.5, 0, 156, 312, 312, 0, 0, 624},                      {9.7, 19.5, 0, 78}},
    {"A100-80GB",  2039,  40, {19.5, 0, 156, 312, 312, 0, 0, 624},                      {9.7, 19.5, 0, 78}},
    {"H100",       3350,  50, {66.9, 0, 494.7, 989.4, 989.4, 1978.9, 0, 1978.9},        {33.5, 66.9, 0, 133.8, 133.8}},
    {"H100-PCIe",  2039,  50, {51.2, 0, 378, 756, 756, 1513, 0, 1513},                  {25.6, 51.2, 0, 102.4, 102.4}},
    {"H100-NVL",   3900,  50, {0, 0, 417.5, 835.5, 835.5, 1670.5},                      {30, 60}},
    {"A100-80GB-PCIe", 1935, 40, {19.5, 0, 156, 312, 312, 0, 0, 624},                   {9.7, 19.5, 0, 78}},
    {"H100-HBM2e", 2039,  50, {66.9, 0, 494.7, 989.4, 989.4, 1978.9, 0, 1978.9},        {33.5, 66.9, 0, 133.8, 133.8}},
    {"H100-94GB",  2446,  50, {66.9, 0, 494.7, 989.4, 989.4, 1978.9, 0, 1978.9},        {33.5, 66.9, 0, 133.8, 133.8}},
    {"H800",       3350,  50, {0, 0, 494.7, 989.4, 989.4, 1978.9, 0, 1978.9},           {0, 66.9}},
    {"H20",        4000,   0, {0, 0, 74, 148, 148, 296, 0, 296},                        {0, 44}},
    {"H20-3e",     4917,   0, {0, 0, 74, 148, 148, 296, 0, 296},                        {0, 44}},
    {"H200",       4800,  50, {67, 0, 494.5, 989, 989, 1978, 0, 1978},                  {34, 67}},
    {"H200-NVL",   4800,  50, {60, 0, 417.5, 835.5, 835.5, 1670.5, 0, 1670.5},          {30, 60}},
    {"GH200",      4000,  50, {67, 0, 494.5, 989.5, 989.5, 1979, 0, 1979},              {34, 67}},
    {"GH200-144GB", 4900, 50, {67, 0, 494.5, 989.5, 989.5, 1979, 0, 1979},              {34, 67}},
    {"B200",       7700, 126, {37, 0, 1125, 2250, 2250, 4500, 9000, 4500},              {37, 75}},
    {"GB200",      8000, 126, {40, 0, 1250, 2500, 2500, 5000, 10000, 5000},             {40, 80}},
    {"B300",       7750, 126, {0, 0, 1125, 2250, 2250, 4500, 14000, 153.5},             {0, 75}},
    {"GB300",      8000, 126, {0, 0, 1250, 2500, 2500, 5000, 15000, 165},               {0, 80}},
    {"L40S",        864,  96, {0, 0, 183, 362.05, 362.05, 733, 0, 733},                 {0, 91.6}},
    {"L4",          300,  48, {0, 0, 60, 121, 121, 242, 0, 242},                        {0, 30.3}},
    {"A10",         600,   6, {0, 0, 62.5, 125, 125, 0, 0, 250},                        {0, 31.2}},
    {"T4",          320,   4, {0, 0, 0, 65, 0, 0, 0, 130},                              {0, 8.1}},
    geforce("RTX-3070",    30,  448,  4, 20.3),
    geforce("RTX-3080",    30,  760,  5, 29.8),
    geforce("RTX-3080-Ti", 30,  912,  6, 34.1),
    geforce("RTX-3090",    30,  936,  6, 35.6),
    geforce("RTX-3090-Ti", 30, 1008,  6, 40),
    geforce("RTX-4070",    40,  504, 36, 29.1),
    geforce("RTX-4080",    40,  717, 64, 48.7),
    geforce("RTX-4090",    40, 1008, 72, 82.6),
    geforce("RTX-5070",    50,  672, 48, 30.9),
    geforce("RTX-5070-Ti", 50,  896, 48, 43.9),
    geforce("RTX-5080",    50,  960, 64, 56.3),
    geforce("RTX-5090",    50, 1792, 96, 104.8),
    {"MI250",      1600,   8, {45.25, 45.25, 0, 181.05, 181.05, 0, 0, 181.05},          {22.65, 45.25}},
    {"MI250X",     1638,   8, {47.85, 47.85, 0, 191.5, 191.5, 0, 0, 191.5},             {23.95, 47.85}},
    {"MI300X",     5300, 256, {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 0, 2614.9}, {81.7, 163.4}},
    {"MI325X",     6000, 256, {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 0, 2614.9}, {81.7, 163.4}},
    {"MI355X",     8000, 256, {78.6, 157.3, 0, 2516.6, 2516.6, 5033.2, 10066.3, 5033.2}, {78.6, 157.3}},
    {"Max-1550",   1638, 204, {0, 0, 209.7, 419.4, 419.4, 0, 0, 838.9},                 {26.2, 26.2}},
    {"Max-1100",   1229, 108, {0, 0, 177.8, 355.5, 355.5, 0, 0, 711.1},                 {22.2, 22.2}},
    {"Arc-A770",    560,  16, {0, 0, 0, 157.3, 157.3, 0, 0, 314.6},                     {0, 19.7}},
    {"Arc-B580",    456,  18, {0, 0, 0, 116.7, 116.7, 0, 0, 233.5},                     {0, 14.6}},
    {"Arc-Pro-B60", 456,  18, {0, 0, 0, 98.3, 98.3, 0, 0, 197},                         {0, 12.28}},
  };
  // clang-format on
  return specs;
}

const DeviceSpec* known_spec(std::string_view name) {
  const auto found = std::ranges::find(known_specs(), to_lower(name),
                                       [](const DeviceSpec& spec) { return to_lower(spec.name); });
  return found != known_specs().end() ? &*found : nullptr;
}

// The keys are TraceLens's, whose files hold more that we have no use for.
DeviceSpec read_spec(const std::string& path) {
  const SettingsFile file(path,
                          R"({"name": "Mine", "mem_bw_gbps": 2000, "cache_mb": 40, )"
                          R"("max_achievable_tflops": {"matrix_bf16": 300, "vector_fp32": 20}})");
  const JsonObject root(file.json());
  DeviceSpec spec{root["name"].empty() ? valid_utf8(path) : json_text(root["name"]),
                  file.positive_number(root["mem_bw_gbps"], "mem_bw_gbps")};
  if (!root["cache_mb"].empty()) spec.cache_mb = file.positive_number(root["cache_mb"], "cache_mb");
  const JsonObject peaks(root["max_achievable_tflops"]);
  bool has_peak = false;
  for (size_t precision = 0; precision < kPrecisionCount; ++precision) {
    for (const bool is_matrix : {true, false}) {
      const std::string key = unit_name(is_matrix, static_cast<Precision>(precision)).value_or("");
      if (peaks[key].empty() || peaks[key] == "0" || peaks[key] == "null") continue;
      (is_matrix ? spec.matrix : spec.vector)[precision] = file.positive_number(peaks[key], key);
      has_peak = true;
    }
  }
  if (!has_peak)
    file.refuse(R"("max_achievable_tflops" names no peak that we know, such as "matrix_bf16")");
  return spec;
}

}  // namespace

const DeviceSpec* spec_of_device(std::string_view name, std::optional<int64_t> memory_bytes) {
  const std::optional<std::string_view> model = gpu_model_of(name, memory_bytes);
  return model ? known_spec(*model) : nullptr;
}

DeviceSpec spec_named_by_user(const std::string& name_or_file) {
  if (const DeviceSpec* spec = known_spec(name_or_file)) return *spec;
  std::error_code ignored;
  if (name_or_file.find_first_of("/.") != std::string::npos ||
      std::filesystem::exists(name_or_file, ignored))
    return read_spec(name_or_file);
  std::vector<std::string> names;
  for (const DeviceSpec& spec : known_specs()) names.push_back(spec.name);
  throw UsageError(
      fmt::format("there are no built-in peaks for '{}'. Name a JSON file, or one of {}.",
                  name_or_file, fmt::join(names, ", ")));
}

}  // namespace kinetrace
