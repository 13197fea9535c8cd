#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

using std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;
using host_device = hawser::device<hawser::host_backend>;

inline time_point now() { return std::chrono::steady_clock::now(); }

/// Returns a time at which `length` has since passed.
inline time_point let_pass(nanoseconds length) {
  const time_point start = now();
  while (now() < start + length) {
  }
  return start;
}

/// A source of whatever the test says that devices did. Copies share that.
class scripted_source {
 public:
  static constexpr std::string_view name = "scripted";

  static void start() {}

  [[nodiscard]] time_point collect(const hawser::activity_sink& sink) const {
    const std::lock_guard lock{state_->mutex};
    for (const auto& [device, kind, time] : std::exchange(state_->script, {}))
      sink({&device, 7, kind, "foreign", time});
    return state_->horizon;
  }

  /// The times are in nanoseconds after `origin`.
  void add(const std::string& uuid, hawser::activity_kind kind, time_point origin, int start, int end) const {
    const std::lock_guard lock{state_->mutex};
    state_->script.push_back(
        {{"scripted", "card", uuid}, kind, {origin + nanoseconds{start}, origin + nanoseconds{end}}});
  }

  void promise_nothing_before(time_point horizon) const {
    const std::lock_guard lock{state_->mutex};
    state_->horizon = horizon;
  }

 private:
  struct line {
    hawser::device_info device;
    hawser::activity_kind kind;
    hawser::time_span time;
  };

  struct state {
    std::mutex mutex;
    std::vector<line> script;
    time_point horizon;
  };

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

template <class Monitor>
std::string trace_of(const Monitor& source) {
  std::ostringstream out;
  source.write_trace(out);
  return out.str();
}

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}
