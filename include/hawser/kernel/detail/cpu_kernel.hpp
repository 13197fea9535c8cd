#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <hawser/config.hpp>

// What a kernel that runs on a CPU needs to know of whoever runs it.

namespace hawser::detail {

// A tile's limits on the host. They are those of AMD's GPUs, so that what runs on a laptop runs there.
inline constexpr std::size_t cpu_tile_items = 1024;
inline constexpr std::size_t cpu_local_bytes = std::size_t{64} << 10;

inline constexpr std::size_t local_alignment = 64;

/// Where the local memory of this thread's tile starts, which no other thread uses. 0 if there is none.
[[gnu::visibility("default")]] inline constinit thread_local std::uintptr_t cpu_local_memory = 0;

/// The checked backend's view of a kernel.
class kernel_observer {
 public:
  /// Before an atomic operation. `reads` unless that is a store or an exchange.
  virtual void on_atomic(const void* address, std::size_t size, bool reads) noexcept = 0;

  /// A `for_each` of `count` items runs in passes 0 and 1. This begins one, and returns the numbers of its items in
  /// order.
  ///
  /// The observer is not handed the function instead, since the compiler would then keep all that that refers to in
  /// memory, even where there is no observer.
  [[nodiscard]] virtual std::span<const std::size_t> begin_pass(int pass, std::size_t count) = 0;
  virtual void end_passes() = 0;

 protected:
  ~kernel_observer() = default;
};

/// Null unless the checked backend is running a kernel on this thread.
[[gnu::visibility("default")]] inline constinit thread_local kernel_observer* observer_of_this_kernel = nullptr;

}  // namespace hawser::detail
