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
#include <hawser/os/process.hpp>
#include <hawser/queue/detail/engine.hpp>
#include <hawser/sync/detail/blocking.hpp>

namespace hawser::detail::host {

/// The host's `aql::ring`. One producer is served as many are.
class packet_queue {
 public:
  packet_queue(std::shared_ptr<context> device, const aql::ring_options& options)
      : engine_{new ring_engine{std::move(device), nullptr, options}} {}

  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return ring().packets(); }
  [[nodiscard]] aql::packet* native() const noexcept { return packets().data(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return ring().write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return progress().completed(); }
  void wait_for_read_index(std::uint64_t index) const { block_until_passed({progress().timeline(), index}); }

  void admit() const {
    process_.refuse_if_forked("aql::ring: the ring");
    if (progress().is_entered()) {
      throw_error(errc::would_deadlock, "aql::ring: called from one of its own kernels or from its error callback");
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) const noexcept {
    return ring().try_reserve(count, [this] { return read_index(); });
  }

  void ring_doorbell(std::uint64_t /*id*/) const noexcept { engine_->stream.consumer.ring_doorbell(); }
  void inactivate() const { progress().cancel(); }
  [[nodiscard]] std::exception_ptr error() const noexcept { return progress().error(); }

 private:
  struct packet_stream {
    packet_stream(context& device, const aql::ring_options& options, queue_progress progress)
        : packets{options}, consumer{device, packets, progress} {}

    packet_executor packets;
    processor<packet_executor> consumer;
  };

  using ring_engine = engine<context, packet_stream>;

  /// Waits for the packets up to the first gap. A slot that reads as free may be one that is just completing.
  static void drain(ring_engine& self) {
    self.stream.consumer.ring_doorbell();
    for (std::uint64_t id = self.progress().completed();
         self.stream.packets.is_published(id) || self.progress().started() > id; ++id) {
      block_until_passed({self.progress().timeline(), id + 1});
    }
  }

  [[nodiscard]] packet_ring& ring() const noexcept { return engine_->stream.packets.ring(); }
  [[nodiscard]] queue_progress progress() const noexcept { return engine_->progress(); }

  std::unique_ptr<ring_engine, engine_deleter<&drain>> engine_;
  process_stamp process_;
};

}  // namespace hawser::detail::host
