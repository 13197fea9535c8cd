#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/base/detail/function_ref.hpp>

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

  /// Runs one `for_each`: calls `item(n)` for each n below `count`, in an order of its own.
  virtual void run_items(std::size_t count, function_ref<void(std::size_t)> item) = 0;

 protected:
  ~kernel_observer() = default;
};

/// Null unless the checked backend is running a kernel on this thread.
[[gnu::visibility("default")]] inline constinit thread_local kernel_observer* observer_of_this_kernel = nullptr;

}  // namespace hawser::detail
