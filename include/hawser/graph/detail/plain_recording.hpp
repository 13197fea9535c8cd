#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/queue/queue.hpp>

namespace hawser::detail {

/// Keeps the commands as they are, to submit one by one. Those of other threads may come between them.
template <class B>
class plain_recording {
 public:
  explicit plain_recording(typename B::context& /*device*/) noexcept {}

  template <class Command>
  void add(const Command& command) {
    if constexpr (grid_command<Command>) {
      if (!std::is_function_v<typename Command::kernel_type>)
        throw_error(errc::not_supported, "record: a graph of the ", B::name, " backend cannot hold a loaded kernel");
    }
    steps_.emplace_back([command](queue<B>& q, [[maybe_unused]] const stopwatch* watch) {
      if constexpr (timing_backend<B>) {
        if (watch != nullptr) return q.timed(*watch).submit(command);
      }
      return q.submit(command);
    });
  }

  static void finish() noexcept {}

  [[nodiscard]] point submit_each(queue<B>& q, std::span<const stopwatch> watches) const {
    point last = steps_.empty() ? q.submit(command::marker{}) : point{};
    for (std::size_t i = 0; i < steps_.size(); ++i) last = steps_[i](q, i < watches.size() ? &watches[i] : nullptr);
    return last;
  }

 private:
  std::vector<std::function<point(queue<B>&, const stopwatch*)>> steps_;
};

}  // namespace hawser::detail
