#pragma once

#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/device.hpp>
#include <hawser/memory/memory_event.hpp>

namespace hawser {
namespace detail {

/// Hands events to a function, one at a time. Thread-safe.
class event_log {
 public:
  using sink = std::function<void(const memory_event&)>;

  void redirect(sink next) {
    const std::lock_guard lock{mutex_};
    sink_.swap(next);
  }

  /// What the function throws is dropped, since it must not cost a sync.
  void write(const memory_event& event) noexcept try {
    const std::lock_guard lock{mutex_};
    if (sink_) sink_(event);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }

 private:
  static void print(const memory_event& event) {
    const detail::uncancellable to_the_end;
    std::fputs(("hawser: " + to_string(event) + '\n').c_str(), stderr);
  }

  std::mutex mutex_;
  sink sink_ = print;
};

template <class Context>
struct logging_context : Context {
  using Context::Context;

  void on_memory_event(const memory_event& event) noexcept { events.write(event); }

  event_log events;
};

}  // namespace detail

/// Backend `B`, whose devices report each sync and each host copy before they make it. Lines go to standard error,
/// until `set_log` says otherwise. `B` itself has no trace of the log, and shares buffers with this one as with itself.
template <memory_backend B>
struct logged : B {
  using context = detail::logging_context<typename B::context>;  ///< The inner backend's open device, with the log.
};

/// Hands the device's events to `sink`, one at a time, on the threads that cause them. An empty one silences the log.
/// It must not use the device's buffers. Thread-safe.
template <memory_backend B>
void set_log(const device<logged<B>>& dev, std::function<void(const memory_event&)> sink) {
  dev.context()->events.redirect(std::move(sink));
}

}  // namespace hawser
