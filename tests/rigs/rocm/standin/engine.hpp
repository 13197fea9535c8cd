#pragma once

#include <linux/kfd_ioctl.h>

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <stop_token>
#include <thread>

#include "access.hpp"
#include "common.hpp"
#include "events.hpp"
#include "fence_check.hpp"
#include "memory.hpp"

namespace standin {

/// What the driver and the engines share.
struct machine {
  address_space memory;
  event_table events;
  fence_check fences;
  std::array<std::atomic<bool>, most_gpus> halted{};  ///< A memory fault stops all the queues of its GPU.
};

/// Thrown at an engine whose queue is destroyed, or whose GPU is halted.
struct stopped {};

/// Thrown for a packet that stops its queue.
struct queue_error {
  /// What the runtime expects in the queue's inactive signal.
  enum : u32 {
    bad_dimensions = 2,
    bad_group_segment = 4,
    bad_code = 8,
    bad_format = 32,
    bad_workgroup = 64,
    trap = 0x8000'0000,
  } code;
};

/// The hardware behind one queue, played by one thread.
struct engine {
  /// A doorbell that nobody has written since the last look.
  static constexpr u64 silent = ~u64{0};

  template <class T>
  [[nodiscard]] T& at(u64 address) const {
    return *reinterpret_cast<T*>(shared.memory.translate(gpu, address, sizeof(T)).data);
  }

  [[nodiscard]] access reach(u64 address, u64 size, bool writes) const {
    const address_space::view found = shared.memory.translate(gpu, address, size);
    return {.address = address, .size = size, .writes = writes, .of_host = found.is_of_host(), .data = found.data};
  }

  void stop_if_asked() const {
    if (stop.stop_requested() || shared.halted[gpu]) throw stopped{};
  }

  /// One turn of a loop that has polled `tries` times. Doorbells and signals are plain memory, so there is no waking.
  void pause(unsigned tries) const {
    stop_if_asked();
    if (tries < 200) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds{tries < 400 ? 20 : 500});
  }

  template <class Condition>
  void poll_until(Condition condition) const {
    for (unsigned tries = 0; !condition(); ++tries) pause(tries);
  }

  /// The latest value rung since the last call, if any.
  [[nodiscard]] std::optional<u64> take_doorbell() const {
    const std::atomic_ref bell{doorbell};
    return bell.load() != silent ? std::optional{bell.exchange(silent)} : std::nullopt;
  }

  [[nodiscard]] u64 write_pointer() const { return std::atomic_ref{at<u64>(queue.write_pointer_address)}.load(); }
  void set_read_pointer(u64 value) const { std::atomic_ref{at<u64>(queue.read_pointer_address)}.store(value); }

  machine& shared;
  u32 gpu;
  kfd_ioctl_create_queue_args queue;
  u64& doorbell;
  std::stop_token stop;
};

/// Each leaves by throwing `stopped` or `page_fault`, or after it has reported a bad packet.
void run_aql(const engine& hardware);
void run_sdma(const engine& hardware);

}  // namespace standin
