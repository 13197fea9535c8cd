#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "common.hpp"

namespace standin {
namespace {

constexpr std::array<std::string_view, 4> fault_names{"allocation", "queue_creation", "queue_error", "memory_fault"};

/// For each fault: 0 for none, or 1 more than the number of operations that it still spares.
std::array<std::atomic<long>, fault_names.size()> countdowns{};

std::string_view variable(const char* name, std::string_view fallback) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr && *value != '\0' ? value : fallback;
}

[[noreturn]] void refuse(const char* name, std::string_view expected) {
  warn(name, " is '", variable(name, ""), "', and must be ", expected);
  std::_Exit(2);
}

std::optional<u32> number_in(std::string_view text) {
  u32 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

/// Whether a variable has its other value rather than its default.
bool is_switched(const char* name, std::string_view usual, std::string_view other) {
  const std::string_view value = variable(name, usual);
  if (value != usual && value != other) refuse(name, join(usual, " or ", other));
  return value == other;
}

void read_fault() {
  const std::string_view text = variable("ROCM_RIG_FAULT", "");
  if (text.empty()) return;
  const std::size_t colon = text.find(':');
  const auto* const kind = std::ranges::find(fault_names, text.substr(0, colon));
  const std::optional<u32> spared = colon == std::string_view::npos ? 0 : number_in(text.substr(colon + 1));
  if (kind == fault_names.end() || !spared) {
    refuse("ROCM_RIG_FAULT", "allocation, queue_creation, queue_error or memory_fault, and perhaps :COUNT");
  }
  inject(static_cast<rig::fault>(kind - fault_names.begin()), *spared);
}

settings read_settings() {
  const std::optional<u32> gpus = number_in(variable("ROCM_RIG_GPUS", "2"));
  if (!gpus || *gpus > most_gpus) refuse("ROCM_RIG_GPUS", join("0 to ", most_gpus));
  const std::optional<u32> seed = number_in(variable("ROCM_RIG_SEED", "1"));
  if (!seed) refuse("ROCM_RIG_SEED", join("0 to ", UINT32_MAX));
  read_fault();
  return {.gpus = *gpus,
          .seed = *seed,
          .large_bar = is_switched("ROCM_RIG_BAR", "small", "large"),
          .skips_kernels = is_switched("ROCM_RIG_KERNELS", "run", "skip"),
          .traces = is_switched("ROCM_RIG_TRACE", "0", "1"),
          .unchecked = variable("ROCM_RIG_UNCHECKED", "")};
}

}  // namespace

const settings& settings::get() {
  static const settings instance = read_settings();
  return instance;
}

void inject(rig::fault kind, long spared) { countdowns.at(static_cast<std::size_t>(kind)) = std::max(spared + 1, 0L); }

bool fails(rig::fault kind) {
  std::atomic<long>& countdown = countdowns.at(static_cast<std::size_t>(kind));
  long left = countdown;
  while (left > 1 && !countdown.compare_exchange_weak(left, left - 1)) {
  }
  return left == 1;
}

}  // namespace standin
