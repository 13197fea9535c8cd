#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <hawser/aql/backend.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/context.hpp>
#include <hawser/backend/host/packet_executor.hpp>
#include <hawser/backend/host/processor.hpp>
#include <hawser/queue/detail/engine.hpp>
#include <hawser/sync/detail/blocking.hpp>

namespace hawser::detail::host {

/// The host's `aql::ring`. One producer is served as many are.
class packet_queue {
 public:
  packet_queue(std::shared_ptr<context> device, const aql::ring_options& options)
      : engine_{new ring_engine{std::move(device), nullptr, options}} {}

  [[nodiscard]] std::span<aql::packet> slots() const noexcept { return consumer().ring().slots(); }
  [[nodiscard]] aql::packet* native() const noexcept { return slots().data(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return consumer().ring().write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return account().completed(); }
  void wait_for_read_index(std::uint64_t index) const { block_until_passed({&account().line(), index}); }

  void admit() const {
    if (account().line().runner().is_this_thread()) {
      throw_error(errc::would_deadlock, "aql::ring: called from one of its own kernels or from its error callback");
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) const noexcept {
    return consumer().try_reserve(count);
  }

  void ring_doorbell(std::uint64_t /*id*/) const noexcept { consumer().ring_doorbell(); }
  void inactivate() const { account().cancel(); }
  [[nodiscard]] std::exception_ptr error() const noexcept { return account().error(); }

 private:
  struct packet_stream {
    packet_stream(context& device, const aql::ring_options& options, queue_progress progress)
        : consumer{device.workers(), options.size, progress, packet_executor{options}} {}

    processor<packet_executor> consumer;
  };

  using ring_engine = engine<context, packet_stream>;

  /// Waits for the packets up to the first gap. A slot that reads as free may be one that is just completing.
  static void drain(ring_engine& self) {
    self.stream.consumer.ring_doorbell();
    for (std::uint64_t id = self.account->completed();
         is_published(self.stream.consumer.ring().slot(id)) || self.account->started() > id; ++id) {
      block_until_passed({&self.account->line(), id + 1});
    }
  }

  [[nodiscard]] processor<packet_executor>& consumer() const noexcept { return engine_->stream.consumer; }
  [[nodiscard]] ledger& account() const noexcept { return *engine_->account; }

  std::unique_ptr<ring_engine, engine_deleter<&drain>> engine_;
};

}  // namespace hawser::detail::host
