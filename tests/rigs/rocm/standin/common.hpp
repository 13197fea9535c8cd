#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <sstream>
#include <string>
#include <string_view>

#include "rig.hpp"

namespace standin {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr u64 page_size = 4096;
inline constexpr u64 vram_size = u64{4} << 30;
inline constexpr u64 gpu_clock_hz = 100'000'000;
inline constexpr u32 most_gpus = 8;

/// The driver's id of the first GPU. The others follow it.
inline constexpr u32 first_gpu_id = 4242;

/// The environment variables `ROCM_RIG_*`, which `docs/rocm-rig.md` lists.
struct settings {
  [[nodiscard]] static const settings& get();

  u32 gpus = 2;
  u32 seed = 1;
  bool large_bar = false;
  bool skips_kernels = false;
  bool traces = false;
  std::string_view unchecked;
};

/// Whether this operation is one that has been told to fail. Thread-safe.
[[nodiscard]] bool fails(rig::fault kind);
void inject(rig::fault kind, long spared);

struct hex {
  u64 value;

  friend std::ostream& operator<<(std::ostream& out, hex self) {
    return out << "0x" << std::hex << self.value << std::dec;
  }
};

template <class... Parts>
[[nodiscard]] std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
void warn(const Parts&... parts) {
  std::fputs(join("rocm rig: ", parts..., "\n").c_str(), stderr);
}

template <class... Parts>
void trace(const Parts&... parts) {
  if (settings::get().traces) warn(parts...);
}

/// Ends the program for breaking a rule that a GPU would punish only now and then.
template <class... Parts>
void violation(std::string_view check, const Parts&... parts) {
  if (settings::get().unchecked.find(check) != std::string_view::npos) return;
  warn("the ", check, " check failed: ", parts...);
  std::abort();
}

[[nodiscard]] inline u64 system_clock_ns() {
  std::timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return (static_cast<u64>(now.tv_sec) * 1'000'000'000) + static_cast<u64>(now.tv_nsec);
}

[[nodiscard]] inline u64 gpu_clock() { return system_clock_ns() / (1'000'000'000 / gpu_clock_hz); }

template <class T>
[[nodiscard]] T* pointer_at(u64 address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace standin
