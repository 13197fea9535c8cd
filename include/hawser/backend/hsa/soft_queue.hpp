#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/owned_queue.hpp>
#include <hawser/backend/hsa/packet_queue.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/sanitizer.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/os/service_thread.hpp>

namespace hawser::detail::hsa {

/// The ring that the producers of an HSA `aql::proxy` see: one of the runtime's soft queues. Thread-safe.
///
/// Its doorbell is an ordinary signal, so from the first `native()` on a thread watches it and calls `on_doorbell`.
class soft_queue {
 public:
  soft_queue(const packet_queue& target, std::function<void()> on_doorbell)
      : target_{&target},
        on_doorbell_{std::move(on_doorbell)},
        queue_{create(target, doorbell_), aql::producers::many} {}

  soft_queue(const soft_queue&) = delete;
  soft_queue& operator=(const soft_queue&) = delete;

  /// The thread may be waiting for room in the target, which an unwinding exception does not wait for.
  ~soft_queue() {
    thread_.stop([this] {
      if (std::uncaught_exceptions() > exceptions_at_start_) target_->inactivate();
      doorbell_.store(0);  // ringing for nothing does no harm
    });
  }

  [[nodiscard]] hsa_queue_t* native() {
    std::call_once(started_,
                   [this] { thread_.start("aql::proxy::native", *this, [](soft_queue& self) { self.keep_watch(); }); });
    return queue_.native();
  }

  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return queue_.packets(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return queue_.write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return queue_.read_index(); }

  void set_read_index(std::uint64_t index) const noexcept {
    note_release(queue_.native());
    ::hsa_queue_store_read_index_screlease(queue_.native(), index);
  }

  void wait_for_read_index(std::uint64_t index) const {
    poll_until([this, index] { return read_index() >= index; });
  }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
    return queue_.try_reserve(count, [this] { return read_index(); });
  }

 private:
  /// No packet has this id.
  static constexpr std::int64_t silent = -1;

  static hsa_queue_t* create(const packet_queue& target, const signal& doorbell) {
    for (const hsa_region_t each : list<hsa_region_t>(::hsa_agent_iterate_regions, target.hardware().cpu)) {
      const auto flags = query<std::uint32_t>(::hsa_region_get_info, each, HSA_REGION_INFO_GLOBAL_FLAGS);
      if ((flags & HSA_REGION_GLOBAL_FLAG_FINE_GRAINED) == 0) continue;
      hsa_queue_t* made = nullptr;
      check(::hsa_soft_queue_create(each, target.native()->size, HSA_QUEUE_TYPE_MULTI,
                                    HSA_QUEUE_FEATURE_KERNEL_DISPATCH, doorbell.native(), &made),
            "aql::proxy: making a queue of ", target.native()->size, " packets");
      return made;
    }
    throw_error(errc::not_supported, "aql::proxy: the runtime has no fine-grained host memory for a queue");
  }

  /// While this thread is in the runtime's wait, ringing costs a system call. So it lingers outside first, with looks
  /// far enough apart to leave a busy producer its cache lines.
  void keep_watch() noexcept {
    constexpr std::chrono::microseconds linger{100};
    constexpr unsigned gap = 64;
    for (bool last_look = false; !last_look;) {
      for (const deadline end = clock::now() + linger; doorbell_.load() == silent && clock::now() < end;) relax(gap);
      if (doorbell_.load() == silent && !thread_.stopping())
        static_cast<void>(doorbell_.wait(aql::condition::not_equal, silent, never));
      last_look = thread_.stopping();
      if (doorbell_.change(::hsa_signal_exchange_scacq_screl, silent) != silent) on_doorbell_();
      relax(gap);
    }
  }

  const packet_queue* target_;
  std::function<void()> on_doorbell_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  signal doorbell_{silent};
  owned_queue queue_;
  std::once_flag started_;
  service_thread thread_;
};

}  // namespace hawser::detail::hsa
