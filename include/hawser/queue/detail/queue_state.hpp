#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <source_location>
#include <span>
#include <utility>

#include <hawser/base/detail/function_ref.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/detail/engine.hpp>
#include <hawser/queue/detail/result_slots.hpp>
#include <hawser/queue/detail/ring_size.hpp>
#include <hawser/queue/detail/sequencer.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/ledger.hpp>

// The parts of a queue that are the same for every type of command.

namespace hawser::detail {

/// What a stream is made with: room for the waits that Hawser adds.
[[nodiscard, gnu::cold]] inline queue_options stream_options(queue_options options) {
  constexpr std::size_t least = 64;
  const std::size_t size = checked_ring_size("queue", options.size);
  options.size = options.ordering == ordering::manual ? size : std::max(2 * size, least);
  options.on_error = nullptr;
  return options;
}

template <class B>
struct queue_state : engine<typename B::context, typename B::stream> {
  template <class... Native>
  [[gnu::cold]] queue_state(const device<B>& dev, const queue_options& options, Native... borrowed)
      : queue_state::engine{dev.context(), calls_of(internals::state_of(dev)), stream_options(options), borrowed...},
        order{this->ledger,
              {.stream = &this->stream, .try_submit = try_submit_wait},
              options.size,
              stream_options(options).size,
              options.ordering != ordering::manual},
        results{dev} {
    this->ledger->errors.open(options.on_error, options.name);
  }

  static std::uint64_t try_submit_wait(void* stream, command::wait& wait) {
    return static_cast<typename B::stream*>(stream)->try_submit(wait);
  }

  alignas(sharing_distance) sequencer order;
  std::mutex resetting;
  result_slots<B> results;
};

/// Waits until every command so far has ended or been thrown away.
[[gnu::noinline]] inline void drain(ledger& queue, const call_site& from) {
  const point_view latest{&queue.timeline(), queue.submitted()};
  const wait_site site{.from = from};
  block_until_passed(latest, never, &site);
  static_cast<void>(latest.observe());
}

/// For a destructor: cancels the commands if they can never end.
[[gnu::cold]] inline void drain_for_good(ledger& queue, sequencer& order) {
  for (bool is_first = true;; is_first = false) {
    try {
      drain(queue, {"the destructor of a queue", {}});
      return order.close();
    } catch (const error&) {
      queue.cancel();
      if (is_first) queue.errors.tell(std::current_exception());
    }
  }
}

/// Waits for the commands, and restarts the queue if it has stopped. `mend()` sees to its stream first.
[[gnu::cold]] inline void reset(ledger& queue, sequencer& order, std::mutex& resetting, function_ref<void()> mend,
                                const call_site& from) {
  constexpr std::size_t most_unseen = 16;
  for (;;) {
    drain(queue, from);
    const std::lock_guard one_at_a_time{resetting};
    std::unique_lock lock{queue.lock()};
    if (!queue.stopped()) return;
    if (queue.completed() != queue.submitted()) continue;
    lock.unlock();  // the stream's thread may need it, and a stopped queue takes no commands
    mend();
    queue.errors.tell_unseen(most_unseen);
    lock.lock();
    return order.restart();
  }
}

/// Waits until more than `completed` commands have, or the queue has stopped.
///
/// It holds out briefly for half of the ring, since taking each slot as it comes free makes the two threads fight over
/// cache lines or, on one CPU, switch for every command.
[[gnu::noinline]] inline void wait_for_room(ledger& queue, std::uint64_t completed, std::source_location where) {
  constexpr std::chrono::microseconds patience{200};
  const wait_site site{.from = {"a submission to a full queue", where}};
  const auto wait_until_free = [&](std::uint64_t room, deadline limit) {
    const std::array points{point_view{&queue.timeline(), completed + room},
                            point_view{&queue.timeline(), unreachable}};
    return block_until(
        points, [&] { return points[0].passed() || queue.stopped(); }, limit, limit == never ? &site : nullptr);
  };
  if (!wait_until_free((queue.submitted() - completed + 1) / 2, clock::now() + patience)) wait_until_free(1, never);
}

/// As `sequencer::admit`. With `waits`, it lets go of the lock for as long as the ring is full.
[[gnu::noinline]] inline std::uint64_t admit_slowly(ledger& queue, sequencer& order,
                                                    std::span<declared_access> accesses, access_stamp stamp,
                                                    const call_site& from, bool waits) {
  queue.lock().stop_noting();
  accesses = recorded(accesses);
  for (;;) {
    const std::uint64_t ticket = order.admit(accesses, stamp, from.call);
    if (ticket != 0 || !waits) return ticket;
    const std::uint64_t completed = order.room().completed();
    queue.lock().unlock();
    try {
      wait_for_room(queue, completed, from.where);
    } catch (...) {
      queue.lock().lock();
      throw;
    }
    queue.lock().lock();
  }
}

}  // namespace hawser::detail
