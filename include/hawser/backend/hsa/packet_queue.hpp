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
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/guarded_ring.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/detail/engine.hpp>

namespace hawser::detail::hsa {

/// HSA's `aql::ring`. Its `queue_progress` counts nothing, and holds only the failure.
class packet_queue {
 public:
  packet_queue(std::shared_ptr<context> device, const aql::ring_options& options)
      : engine_{new ring_engine{std::move(device), nullptr, options}} {}

  [[nodiscard]] const gpu& hardware() const noexcept { return engine_->context->hardware(); }
  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return slots_; }
  [[nodiscard]] hsa_queue_t* native() const noexcept { return ring().queue().native(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return ring().queue().write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return ring().read_index(); }

  void wait_for_read_index(std::uint64_t index) const {
    poll_until([this, index] { return read_index() >= index; });
  }

  void admit() const {
    if (progress_.is_entered()) {
      throw_error(errc::would_deadlock, "aql::ring: called from its own error callback");
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) const noexcept {
    return ring().try_reserve(count);
  }
  void ring_doorbell(std::uint64_t id) const noexcept { ring().ring_doorbell(id); }

  void inactivate() const {
    process_.refuse_if_inherited("aql::ring::inactivate: the ring");
    progress_.cancel();
    ring().queue().inactivate();
  }

  [[nodiscard]] std::exception_ptr error() const noexcept { return progress_.error(); }

 private:
  using ring_engine = engine<context, guarded_ring>;

  static void drain(ring_engine& self) { self.stream.drain(); }

  [[nodiscard]] guarded_ring& ring() const noexcept { return engine_->stream; }

  std::unique_ptr<ring_engine, engine_deleter<&drain>> engine_;

  // The engine's, without the chains of loads that lead there.
  std::span<aql::packet> slots_ = ring().queue().packets();
  queue_progress progress_ = engine_->progress();
  process_stamp process_;
};

}  // namespace hawser::detail::hsa
