#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/backend/gpu/lowering.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/os/nap.hpp>
#include <hawser/queue/replay.hpp>

namespace hawser::detail::gpu {

/// A graph's commands as issuers, and as a graph of the vendor's too, unless it calls the host or transfers another
/// GPU's memory. A vendor's host node could neither use the runtime nor fail what follows it, and HIP's graphs crash on
/// such copies.
template <class B, class Api>
class recording {
  using native_stream = typename Api::stream;

 public:
  explicit recording(context<Api>& device) : ordinal_{device.native()}, commands_{device} {}

  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;

  ~recording() {
    if (!is_native() || runtime<Api>::inherited()) return;
    const device_scope<Api> current{ordinal_};
    succeeds<Api>(Api::destroy_executable(executable_));
    succeeds<Api>(Api::destroy_graph(graph_));
  }

  template <class Command>
  void add(Command& command) {
    if constexpr (Command::kind == command_kind::call) {
      steps_.push_back(
          {.call = [command](const replay_run& run) { run.copy_of(command).template bind<cpu_view>()(); }});
      can_be_native_ = false;
    } else {
      if constexpr (Command::kind == command_kind::copy || Command::kind == command_kind::fill) {
        for_each_buffer(command, [this](const auto& side) { can_be_native_ &= !commands_.is_on_other_gpu(side); });
      }
      const auto keep = [this](auto make) {
        steps_.push_back({.issue = [issuer = make()](native_stream target) {
          auto once = issuer;  // it keeps its place in the range as it goes
          once(target);
        }});
        has_work_ = true;
        return std::uint64_t{0};
      };
      const device_scope<Api> current{ordinal_};
      commands_.lower(command, keep, [this] { return steps_.emplace_back(), std::uint64_t{0}; });
    }
  }

  /// Captures the issuers on a stream that nobody else knows.
  void finish() {
    if (!can_be_native_ || !has_work_) return;
    const device_scope<Api> current{ordinal_};
    const owned_stream<Api> own{{.is_independent = true}};
    check<Api>(Api::begin_capture(own.native()), "record");
    typename Api::graph made{};
    const at_exit discard{[&] {
      if (made != nullptr && !is_native()) succeeds<Api>(Api::destroy_graph(made));
    }};
    try {
      for (const step& each : steps_) {
        if (each.issue) each.issue(own.native());
      }
    } catch (...) {
      succeeds<Api>(Api::end_capture(made, own.native()));
      throw;
    }
    check<Api>(Api::end_capture(made, own.native()), "record");
    check<Api>(Api::instantiate(executable_, made), "record");
    graph_ = made;
  }

  void refuse_other_device(int ordinal) const {
    if (ordinal != ordinal_)
      throw_error(errc::invalid_argument, "replay: the graph was recorded for GPU ", ordinal_,
                  ", and the queue is on GPU ", ordinal);
  }

  [[nodiscard]] bool is_native() const noexcept { return graph_ != nullptr; }

  /// The vendors' graphs are not thread-safe.
  void launch(native_stream target) const {
    const std::lock_guard lock{launching_};
    check<Api>(Api::launch_graph(executable_, target), "replay");
  }

  /// For a queue's thread, while its stream is idle. The stream is idle again afterwards, even if this throws.
  void run_in_turn(native_stream target, const replay_run& run) const try {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const step& next = steps_[i];
      run.run_step(i, [&] {
        if (next.call) return next.call(run);
        if (next.issue) next.issue(target);
        if (run.is_timed() || i + 1 == steps_.size() || steps_[i + 1].call) check<Api>(drain(target), "replay");
      });
    }
  } catch (...) {
    succeeds<Api>(drain(target));
    throw;
  }

 private:
  /// It has neither if it has nothing to do.
  struct step {
    std::function<void(native_stream)> issue{};
    std::function<void(const replay_run&)> call{};
  };

  /// It polls, because HIP's waits hold locks that submitters need.
  [[nodiscard]] static typename Api::status drain(native_stream target) noexcept {
    typename Api::status status = Api::success;
    poll_until([&] { return succeeds<Api>(status = Api::query_stream(target)) || status != Api::not_ready; });
    return status;
  }

  int ordinal_;
  lowering<B, Api> commands_;
  std::vector<step> steps_;
  bool can_be_native_ = true;
  bool has_work_ = false;
  typename Api::graph graph_{};
  typename Api::executable executable_{};
  mutable std::mutex launching_;
};

}  // namespace hawser::detail::gpu
