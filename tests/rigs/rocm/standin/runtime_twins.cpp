// Twins of the kernels that the runtimes launch themselves. Their arguments are private to each release, and these are
// those of ROCm 5.2 and 6.3.

#include <dlfcn.h>

#include <array>
#include <cstring>
#include <span>

#include "kernels.hpp"

namespace standin {
namespace {

void copy(rig::launch& launch, u64 to, u64 from, u64 size) {
  if (size == 0) return;
  const std::span source = launch.read<std::byte>(from, size);
  std::memmove(launch.write<std::byte>(to, size).data(), source.data(), size);
}

void repeat(rig::launch& launch, u64 to, u64 size, std::span<const std::byte> pattern) {
  const std::span target = launch.write<std::byte>(to, size);
  for (u64 i = 0; i < size; ++i) target[i] = pattern[i % pattern.size()];
}

/// ROCr cuts a copy into adjoining phases: a source and a target for each, and then the two ends.
template <std::size_t Phases>
void rocr_copy(rig::launch& launch) {
  const auto args = launch.arguments<std::array<u64, (2 * Phases) + 2>>();
  copy(launch, args[1], args[0], args[2 * Phases] - args[0]);
}

void rocr_fill(rig::launch& launch) {
  struct layout {
    u64 begin, tail, end;
    std::array<std::byte, 4> value;
  };
  const auto args = launch.arguments<layout>();
  repeat(launch, args.begin, args.end - args.begin, args.value);
}

bool is_hip5() {
  static const bool loaded = ::dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  return loaded;
}

struct hip5_copy_layout {
  u64 from, to, from_offset, to_offset, items;
  u32 detail;
};

void hip_copy(rig::launch& launch) {
  if (!is_hip5()) {
    const auto [from, to, size] = launch.arguments<std::array<u64, 3>>();
    return copy(launch, to, from, size);
  }
  // The detail is how many bytes the last word has, or 8 if the items are bytes.
  const auto args = launch.arguments<hip5_copy_layout>();
  const u64 size = args.detail == 8 ? args.items : ((args.items - 1) * 4) + args.detail;
  copy(launch, args.to + args.to_offset, args.from + args.from_offset, size);
}

void hip_copy_aligned(rig::launch& launch) {
  const auto args = launch.arguments<hip5_copy_layout>();
  const u64 width = args.detail;
  copy(launch, args.to + (args.to_offset * width), args.from + (args.from_offset * width), args.items * width);
}

void hip5_fill(rig::launch& launch) {
  struct layout {
    std::array<u64, 4> to_by_width;
    u64 pattern;
    u32 pattern_items;
    u64 index, repeats;
  };
  const auto args = launch.arguments<layout>();
  for (std::size_t shift = args.to_by_width.size(); shift-- != 0;) {
    if (args.to_by_width[shift] == 0) continue;
    const std::span pattern = launch.read<std::byte>(args.pattern, u64{args.pattern_items} << shift);
    return repeat(launch, args.to_by_width[shift] + (args.index << shift), args.repeats * pattern.size(), pattern);
  }
}

void hip_fill(rig::launch& launch) {
  if (is_hip5()) return hip5_fill(launch);
  struct layout {
    u64 to, pattern;
    u32 pattern_items, width;
    u64 end;
  };
  const auto args = launch.arguments<layout>();
  repeat(launch, args.to, args.end - args.to,
         launch.read<std::byte>(args.pattern, u64{args.pattern_items} * args.width));
}

void hip_write_value(rig::launch& launch) {
  const auto [narrow, wide, value] = launch.arguments<std::array<u64, 3>>();
  if (narrow != 0) {
    launch.atomic<u32>(narrow) = static_cast<u32>(value);
  } else {
    launch.atomic<u64>(wide) = value;
  }
}

void hip_wait_value(rig::launch& launch) {
  const auto [narrow, wide, value, test, mask] = launch.arguments<std::array<u64, 5>>();
  for (;; launch.pause()) {
    const u64 seen = mask & (narrow != 0 ? launch.atomic<u32>(narrow).load() : launch.atomic<u64>(wide).load());
    const std::array met{seen >= value, seen == value, (seen & value) != 0, (~(seen | value) & mask) != 0};
    if (met.at(test)) return;
  }
}

}  // namespace

twin_table runtime_twins() {
  return {
      {"rocr.copy_aligned", rocr_copy<4>},
      {"rocr.copy_misaligned", rocr_copy<2>},
      {"rocr.fill", rocr_fill},
      {"__amd_rocclr_copyBuffer", hip_copy},
      {"__amd_rocclr_copyBufferAligned", hip_copy_aligned},
      {"__amd_rocclr_fillBufferAligned", hip_fill},
      {"__amd_rocclr_streamOpsWrite", hip_write_value},
      {"__amd_rocclr_streamOpsWait", hip_wait_value},
      {"__amd_rocclr_initHeap", [](rig::launch&) {}},  // for a kernel's malloc, which no twin calls
  };
}

}  // namespace standin
