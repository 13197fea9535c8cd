#pragma once

// Link with -lpapi.

#include <papi.h>
#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser {

/// Counts with PAPI, which it initialises unless the program has. PAPI runs one event set on a thread at a time, so a
/// thread that has another gets no figures.
class papi_source {
 public:
  static constexpr std::string_view name = "papi";  ///< Its name, for `monitor_options` and `sources()`.

  papi_source() : papi_source{{counter::cycles, counter::instructions}} {}

  /// A source of just those counters. Throws `errc::invalid_argument` if there are none, or one comes twice.
  explicit papi_source(std::vector<counter> wanted)
      : wanted_{detail::monitoring::checked_counters(name, std::move(wanted))} {
    constexpr std::array<const char*, detail::all_counters.size()> names{"PAPI_TOT_CYC", "PAPI_TOT_INS",
                                                                         "perf::TASK-CLOCK"};
    for (const counter each : wanted_) events_.push_back(names[static_cast<std::size_t>(each)]);
  }

  /// Starts to count on the calling thread, or throws.
  [[nodiscard]] counter_reader open() const {
    initialise();
    const auto set = std::make_shared<event_set>();
    for (const char* const each : events_) check(::PAPI_add_named_event(set->handle, each), each);
    check(::PAPI_start(set->handle), "PAPI_start");
    return [set, wanted = wanted_] {
      std::array<long long, detail::all_counters.size()> values{};
      check(::PAPI_read(set->handle, values.data()), "PAPI_read");
      counter_values found;
      for (std::size_t i = 0; i < wanted.size(); ++i) found[wanted[i]] = static_cast<std::uint64_t>(values[i]);
      return found;
    };
  }

  /// PAPI's names for the events.
  [[nodiscard]] std::span<const char* const> native() const noexcept { return events_; }

 private:
  struct event_set {
    event_set() { check(::PAPI_create_eventset(&handle), "PAPI_create_eventset"); }
    event_set(const event_set&) = delete;
    event_set& operator=(const event_set&) = delete;

    ~event_set() {
      ::PAPI_stop(handle, nullptr);
      ::PAPI_cleanup_eventset(handle);
      ::PAPI_destroy_eventset(&handle);
    }

    int handle = PAPI_NULL;
  };

  static void check(int status, const char* what) {
    if (status == PAPI_OK) return;
    const char* const text = ::PAPI_strerror(status);
    const PAPI_component_info_t* const cpu = ::PAPI_get_component_info(0);
    const bool disabled = cpu != nullptr && cpu->disabled != 0;
    detail::throw_error(errc::not_supported, "papi: ", what, ": ", text != nullptr ? text : "failed",
                        disabled ? detail::concat("; its component for the CPU is disabled: ",
                                                  static_cast<const char*>(cpu->disabled_reason))
                                 : "");
  }

  /// PAPI is process-wide, and its initialisation is not thread-safe.
  [[gnu::visibility("default")]] static void initialise() {
    static std::mutex turn;
    const std::lock_guard lock{turn};
    if (::PAPI_is_initialized() == PAPI_NOT_INITED) {
      if (const int version = ::PAPI_library_init(PAPI_VER_CURRENT); version != PAPI_VER_CURRENT)
        check(version < 0 ? version : PAPI_EINVAL, "PAPI_library_init");
    }
    if ((::PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED) == 0)
      check(::PAPI_thread_init(::pthread_self), "PAPI_thread_init");
  }

  std::vector<counter> wanted_;
  std::vector<const char*> events_;
};

static_assert(counter_source<papi_source>);

}  // namespace hawser
