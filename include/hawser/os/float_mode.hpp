#pragma once

#include <cfenv>
#include <cstdint>

#include <hawser/config.hpp>

namespace hawser::detail {

/// The rounding, flushing of denormals and traps of the thread that made it.
class float_mode {
 public:
#ifdef __x86_64__
  // A worker applies it whenever it changes queue, and `fesetenv` would add a quarter to such a round trip.
  float_mode() noexcept { asm volatile("stmxcsr %0; fnstcw %1" : "=m"(sse_), "=m"(x87_)); }

  void apply() const noexcept {
    if (const float_mode now; ((now.sse_ ^ sse_) & ~sse_flags) != 0 || now.x87_ != x87_)
      asm volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse_), "m"(x87_) : "memory");
  }

 private:
  static constexpr std::uint32_t sse_flags = 0x3f;

  std::uint32_t sse_ = 0;
  std::uint16_t x87_ = 0;
#else
  float_mode() noexcept { std::fegetenv(&environment_); }
  void apply() const noexcept { std::fesetenv(&environment_); }

 private:
  std::fenv_t environment_{};
#endif
};

}  // namespace hawser::detail
