#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/monitor/source.hpp>
#include <hawser/os/descriptor.hpp>

namespace hawser {

/// Counts with Linux's `perf_event_open`, in user space alone. It takes a descriptor for each counter on each thread,
/// and a system call as a thread enters or leaves the runtime.
class perf_source {
 public:
  static constexpr std::string_view name = "perf";  ///< Its name, for `monitor_options` and `sources()`.

  perf_source() : perf_source{{counter::cycles, counter::instructions}} {}

  /// A source of just those counters. Throws `errc::invalid_argument` if there are none, or one comes twice.
  explicit perf_source(std::vector<counter> wanted)
      : wanted_{detail::monitoring::checked_counters(name, std::move(wanted))} {
    for (const counter each : wanted_) events_.push_back(event_for(each));
  }

  /// Starts to count on the calling thread, or throws.
  [[nodiscard]] counter_reader open() const {
    const auto group = std::make_shared<std::vector<unique_fd>>();
    for (std::size_t i = 0; i < events_.size(); ++i) {
      const int leader = group->empty() ? -1 : group->front().get();
      unique_fd made = detail::adopt_descriptor(
          static_cast<int>(::syscall(SYS_perf_event_open, &events_[i], 0, -1, leader, PERF_FLAG_FD_CLOEXEC)));
      if (!made) refuse(wanted_[i], errno);
      group->push_back(std::move(made));
    }
    return [group, wanted = wanted_] { return read(group->front(), wanted); };
  }

  /// The events that each thread opens.
  [[nodiscard]] std::span<const perf_event_attr> native() const noexcept { return events_; }

 private:
  static perf_event_attr event_for(counter which) noexcept {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = which == counter::task_clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
    event.config = which == counter::cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS;
    if (which == counter::task_clock) event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    event.exclude_kernel = 1;
    event.exclude_hv = 1;
    return event;
  }

  [[noreturn]] static void refuse(counter which, int cause) {
    const bool denied = cause == EACCES || cause == EPERM;
    const bool lacking = cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP;
    const char* const hint = lacking ? "; this machine has no such counter" : "";
    detail::throw_error(denied ? errc::permission_denied : errc::not_supported, "perf: cannot count ", to_string(which),
                        ": ", detail::errno_text(cause),
                        denied ? "; set kernel.perf_event_paranoid to 2 or less" : hint);
  }

  /// Counters that had to take turns with others are scaled up to the whole time.
  static counter_values read(const unique_fd& leader, const std::vector<counter>& wanted) noexcept {
    struct {
      std::uint64_t count, enabled, running;
      std::array<std::uint64_t, detail::all_counters.size()> values;
    } group{};
    counter_values found;
    const detail::uncancellable to_the_end;
    if (::read(leader.get(), &group, sizeof group) <= 0 || (group.running == 0 && group.enabled != 0)) return found;
    const double scale =
        group.running < group.enabled ? static_cast<double>(group.enabled) / static_cast<double>(group.running) : 1;
    for (std::size_t i = 0; i < wanted.size(); ++i)
      found[wanted[i]] = static_cast<std::uint64_t>(static_cast<double>(group.values[i]) * scale);
    return found;
  }

  std::vector<counter> wanted_;
  std::vector<perf_event_attr> events_;
};

static_assert(counter_source<perf_source>);

}  // namespace hawser
