#pragma once

#include <cstdint>
#include <source_location>

#include <hawser/device/concepts.hpp>

// What the vocabulary tells a backend that checks programs.

namespace hawser::detail {

class ledger;

/// A call in the program.
struct site {
  const char* call = nullptr;
  std::source_location where;
};

enum class cpu_step : std::uint8_t { begin, end, sync_for_cpu, sync_for_device, pointer };

/// Something that the CPU does to a range that is not empty. It comes before the sync that goes with it.
struct cpu_event {
  cpu_step step = cpu_step::begin;
  byte_range range;
  access_mode mode = access_mode::read_write;
  site from;
};

/// A range has become a new buffer.
struct birth {
  byte_range range;
  site from;
  const ledger* queue = nullptr;  ///< Not null if it may be used only in this queue's order.
};

template <class B>
concept inspects_memory = requires(typename B::memory& memory) {
  memory.inspect(cpu_event{});
  memory.inspect(birth{});
};

/// Is told how the program orders itself by one timeline. Thread-safe.
class witness {
 public:
  witness() = default;
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  virtual ~witness() = default;

  /// The calling thread is about to raise a signal to `value`.
  virtual void advancing(std::uint64_t value) noexcept = 0;

  /// The calling thread has learnt that `value` is reached, or has failed.
  virtual void seen(std::uint64_t value) noexcept = 0;

  /// Any thread of the program may learn that through a file descriptor.
  virtual void announced(std::uint64_t value) noexcept = 0;
};

}  // namespace hawser::detail
