#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <hawser/aql/packet.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/launch_writer.hpp>
#include <hawser/backend/hsa/packet_writer.hpp>
#include <hawser/backend/hsa/step.hpp>
#include <hawser/queue/concepts.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser::detail::hsa {

/// A graph's launches as ready-made packets, with their arguments, and its other commands as functions for the host.
template <class B>
class recording {
 public:
  explicit recording(context& device)
      : home_{&device.hardware()}, copies_{&device.copies()}, writer_{new launch_writer<B>{*home_, std::nullopt}} {}

  template <class Command>
  void add(Command& command) {
    std::vector<aql::packet> made;
    host_step on_host;
    if constexpr (Command::kind == command_kind::call) {
      on_host = [command](const replay_run& run) { run.copy_of(command).template bind<cpu_view>()(); };
    } else if constexpr (grid_command<Command>) {
      write_launch(command, made);
    } else if constexpr (runs_functor<Command>) {
      on_host = write_functor(command, made);
    } else {
      on_host = [function = function_of<B>(command, copies_, nullptr)](const replay_run& /*run*/) { function(); };
    }
    is_all_packets_ &= !on_host;
    steps_.push_back({.first = packets_.size(), .end = packets_.size() + made.size(), .on_host = std::move(on_host)});
    packets_.insert(packets_.end(), made.begin(), made.end());
  }

  /// Between two packets only the GPU looks at memory, so their fences need reach no further.
  void finish() noexcept {
    bool follows_a_packet = false;
    for (const step& each : steps_) {
      follows_a_packet &= !each.on_host;
      for (std::size_t i = each.first; i != each.end; ++i) {
        if (!std::exchange(follows_a_packet, true)) continue;
        narrow(packets_[i - 1], &aql::header::release);
        narrow(packets_[i], &aql::header::acquire);
      }
    }
  }

  void refuse_other_device(const gpu& other) const {
    if (&other != home_)
      throw_error(errc::invalid_argument, "replay: the graph was recorded for GPU ", home_->ordinal,
                  ", and the queue is on GPU ", other.ordinal);
  }

  /// The whole graph; none if it needs the host.
  [[nodiscard]] std::span<const aql::packet> packets() const noexcept {
    return is_all_packets_ ? packets_ : std::span<const aql::packet>{};
  }

  /// For a queue's thread, while its ring is empty. The ring is empty again afterwards.
  void run_in_turn(packet_writer& ring, const replay_run& run) const {
    std::size_t written = 0;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const step& next = steps_[i];
      run.run_step(i, [&] {
        if (next.on_host) return next.on_host(run);
        if (!run.is_timed() && i + 1 != steps_.size() && !steps_[i + 1].on_host) return;
        ring.run(std::span{packets_}.subspan(written, next.end - written));
        written = next.end;
      });
    }
  }

 private:
  using host_step = std::function<void(const replay_run&)>;

  struct step {
    std::size_t first = 0;  ///< Of its packets.
    std::size_t end = 0;
    host_step on_host;
  };

  static void narrow(aql::packet& packet, aql::fence_scope aql::header::* fence) noexcept {
    aql::header header = aql::header::from_bits(packet.head);
    header.*fence = aql::fence_scope::agent;
    packet.head = (packet.head & 0xFFFF'0000U) | header.bits();
  }

  template <class Command>
  void write_launch(const Command& command, std::vector<aql::packet>& made) {
    writer_->refuse_out_of_reach(command);
    writer_->with_checked_launch(command,
                                 [&](const std::shared_ptr<const loaded_kernel>& kernel, const auto&... values) {
                                   if (command.grid.empty()) return;
                                   if (kernels_.empty() || kernels_.back()->code != kernel->code)
                                     kernels_.push_back(kernel);
                                   aql::packet& next = made.emplace_back();
                                   next.head = writer_->write_launch(0, next, *kernel, command.grid, values...);
                                 });
  }

  /// Returns what the host must run in place of packets, if anything.
  template <class Command>
  [[nodiscard]] host_step write_functor(Command& command, std::vector<aql::packet>& made) {
    writer_->refuse_out_of_reach(command);
    detail::gpu::check_limits(command, home_->limits);
    if (detail::gpu::is_blank(command)) return nullptr;
    auto plan = writer_->plan_of(command);
    if (const functor_kernel* const caller = writer_->host_caller_in(plan)) {
      return [plan, caller](const replay_run& /*run*/) {
        std::shared_ptr<void> stream;
        run_through_hip(plan, caller->hip_ordinal, stream);
      };
    }
    plan.for_each_grid([&](const auto&... each) {
      aql::packet& next = made.emplace_back();
      next.head = writer_->write_grid(0, next, each...);
    });
    return nullptr;
  }

  const gpu* home_;
  copier* copies_;
  std::unique_ptr<launch_writer<B>, delete_unless_inherited<runtime>> writer_;
  std::vector<std::shared_ptr<const loaded_kernel>> kernels_;  ///< They keep their code loaded.
  std::vector<aql::packet> packets_;
  std::vector<step> steps_;
  bool is_all_packets_ = true;
};

}  // namespace hawser::detail::hsa
