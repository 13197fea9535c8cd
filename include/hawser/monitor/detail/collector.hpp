#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include <hawser/monitor/detail/recorder.hpp>
#include <hawser/monitor/source.hpp>
#include <hawser/os/service_thread.hpp>

namespace hawser::detail::monitoring {

/// A thread that empties an activity source into a recorder, so that the source never holds much. Thread-safe.
class collector {
 public:
  using source = std::function<deadline(const activity_sink&)>;

  collector(recorder& target, source from) : target_{&target}, source_{std::move(from)} {
    collect();
    thread_.start("monitor", *this, [](collector& self) { self.serve(); });
  }

  collector(const collector&) = delete;
  collector& operator=(const collector&) = delete;

  ~collector() { thread_.stop(); }

  void collect() {
    const std::lock_guard lock{turn_};
    const deadline horizon = source_([this](const traced_activity& done) {
      target_->with([&](records& all) { all.devices.add(done, target_->enabled()); });
    });
    target_->with([horizon](records& all) {
      all.devices.set_source_horizon(instant_of(horizon));
      all.devices.settle_if_due();
    });
  }

 private:
  void serve() noexcept {
    constexpr std::chrono::milliseconds period{20};
    while (!thread_.stopping()) {
      thread_.sleep(clock::now() + period);
      try {
        collect();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next report meets it too
      }
    }
  }

  recorder* target_;
  source source_;
  std::mutex turn_;
  service_thread thread_;
};

}  // namespace hawser::detail::monitoring
