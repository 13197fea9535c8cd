#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/backend/host/packet_queue.hpp>
#include <hawser/sync/detail/blocking.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail::host {

/// The ring that the producers of a host `aql::proxy` see. Its only doorbell is the proxy's.
class packet_inlet {
 public:
  packet_inlet(const packet_queue& target, const std::function<void()>& /*on_doorbell*/)
      : packets_{target.packets().size()} {}

  [[nodiscard]] std::span<aql::packet> packets() const noexcept { return packets_.packets(); }
  [[nodiscard]] aql::packet* native() const noexcept { return packets().data(); }
  [[nodiscard]] std::uint64_t write_index() const noexcept { return packets_.write_index(); }
  [[nodiscard]] std::uint64_t read_index() const noexcept { return consumed_->counter().load(); }
  void set_read_index(std::uint64_t index) noexcept { consumed_->publish(index); }
  void wait_for_read_index(std::uint64_t index) const { block_until_passed({consumed_.get(), index}); }

  [[nodiscard]] std::optional<std::uint64_t> try_reserve(std::size_t count) noexcept {
    return packets_.try_reserve(count, [this] { return read_index(); });
  }

 private:
  packet_ring packets_;
  timeline_ptr consumed_ = timeline::make();
};

}  // namespace hawser::detail::host
