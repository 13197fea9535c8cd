#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include <hawser/monitor/detail/recorder.hpp>
#include <hawser/monitor/source.hpp>
#include <hawser/os/service_thread.hpp>

namespace hawser::detail::monitoring {

struct collection {
  deadline horizon;
  std::uint64_t dropped = 0;  ///< So far.
};

/// A thread that empties an activity source into a recorder, so that the source never holds much. Thread-safe.
class collector {
 public:
  using source = std::function<collection(const activity_sink&)>;

  collector(recorder& target, source from) : target_{&target}, source_{std::move(from)} {
    collect();
    thread_.start("monitor", *this, [](collector& self) { self.serve(); });
  }

  collector(const collector&) = delete;
  collector& operator=(const collector&) = delete;

  ~collector() { thread_.stop(); }

  void collect() {
    const std::lock_guard lock{turn_};
    const collection found = source_([this](const traced_activity& done) {
      target_->with([&](records& all) { all.devices.add(done, target_->enabled()); });
    });
    target_->with([&](records& all) {
      if (found.dropped != dropped_) all.devices.note_lost(found.dropped - std::exchange(dropped_, found.dropped));
      all.devices.set_source_horizon(instant_of(found.horizon));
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
  std::uint64_t dropped_ = 0;
  service_thread thread_;
};

}  // namespace hawser::detail::monitoring
