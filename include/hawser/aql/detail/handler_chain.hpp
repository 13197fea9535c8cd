#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <hawser/aql/detail/packet_ring.hpp>
#include <hawser/aql/handler.hpp>
#include <hawser/aql/packet.hpp>
#include <hawser/base/detail/internals.hpp>

namespace hawser::detail {

/// Rewrites packets through handlers, the first added first. Not thread-safe.
class handler_chain {
 public:
  aql::handler_id add(aql::handler function) {
    return stages_.emplace_back(stage{.id = aql::handler_id{++added_}, .function = std::move(function)}).id;
  }

  bool remove(aql::handler_id id) {
    return std::erase_if(stages_, [id](const stage& each) { return each.id == id; }) != 0;
  }

  /// What `input` becomes, valid until the next call. Its completion signal falls once, after all of that.
  [[nodiscard]] std::span<const aql::packet> rewrite(const aql::packet& input, std::uint64_t id) {
    std::vector<aql::packet>* packets = &lists_.front();
    std::vector<aql::packet>* rewritten = &lists_.back();
    packets->clear();
    append_packet(*packets, input, {});
    for (const stage& each : stages_) {
      rewritten->clear();
      for (const aql::packet& packet : *packets) each.function(packet, id, internals::make<aql::writer>(*rewritten));
      std::swap(packets, rewritten);
    }
    if (input.completion_signal) restore_completion(input, *packets);
    return *packets;
  }

 private:
  struct stage {
    aql::handler_id id;
    aql::handler function;
  };

  /// The last packet carries the signal if it has none of its own, ends after the others, and releases as widely as the
  /// producer asked. Otherwise a barrier does.
  static void restore_completion(const aql::packet& input, std::vector<aql::packet>& packets) {
    const aql::header wanted = aql::header::from_bits(input.head);
    const auto can_carry = [&](const aql::packet& last) {
      const aql::header has = aql::header::from_bits(last.head);
      const bool ends_last = has.barrier || (packets.size() == 1 && !wanted.barrier);
      return !last.completion_signal && ends_last && has.release >= wanted.release;
    };
    if (packets.empty() || !can_carry(packets.back())) {
      const aql::header closing{.type = aql::packet_type::barrier_and, .release = wanted.release};
      packets.emplace_back(aql::barrier_and_packet{.header = closing.bits()});
    }
    packets.back().completion_signal = input.completion_signal;
  }

  std::vector<stage> stages_;
  std::uint64_t added_ = 0;

  std::array<std::vector<aql::packet>, 2> lists_;  ///< Kept between calls for their capacity.
};

}  // namespace hawser::detail
