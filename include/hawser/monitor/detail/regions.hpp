#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/monitor/detail/thread_clock.hpp>
#include <hawser/monitor/detail/timesheet.hpp>
#include <hawser/monitor/detail/trace.hpp>
#include <hawser/monitor/report.hpp>

namespace hawser::detail::monitoring {

/// The named regions of a monitor, and which threads are in them. Not thread-safe.
class regions {
 public:
  struct region;

  /// One thread's stay in a region. While the monitor is off it is not `counting`, and nor is one inside another.
  struct visit {
    region* place = nullptr;
    std::shared_ptr<thread_clock> thread;
    bool outermost = true;
    bool counting = false;
    instant began = 0;
    thread_totals start{};
  };

  struct region {
    std::string name;
    std::uint64_t visits = 0;
    std::uint64_t threads = 0;
    std::vector<std::weak_ptr<thread_clock>> visitors{};  ///< Those that still run.
    thread_totals totals{};
    timesheet::page page{};
    std::list<visit> open{};
  };

  using handle = std::list<visit>::iterator;

  regions(timesheet& sheet, trace& records) : sheet_{&sheet}, trace_{&records} {}

  /// In the order of their first visits.
  [[nodiscard]] const std::deque<region>& all() const noexcept { return regions_; }

  [[nodiscard]] region* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? *found : nullptr;
  }

  [[nodiscard]] handle open(std::string_view name, const std::shared_ptr<thread_clock>& thread, bool enabled) {
    region* place = find(name);
    if (place == nullptr) place = *by_name_.insert(&regions_.emplace_back(region{.name = std::string{name}})).first;
    const bool inside = std::ranges::find(place->open, thread, &visit::thread) != place->open.end();
    std::list<visit> one{{.place = place, .thread = thread, .outermost = !inside}};
    if (enabled) resume(one.front(), right_now());
    place->open.splice(place->open.begin(), one);
    return place->open.begin();
  }

  /// Visits may end in any order. One that was inside this takes over its counting.
  void close(handle ending) {
    const instant now = right_now();
    std::list<visit>& others = ending->place->open;
    std::list<visit> one;
    one.splice(one.end(), others, ending);
    visit& ended = one.front();
    for (visit& heir : others) {
      if (!ended.outermost) break;
      if (heir.thread != ended.thread) continue;
      heir.outermost = std::exchange(ended.outermost, false);
      heir.counting = std::exchange(ended.counting, false);
      heir.start = ended.start;
    }
    pause(ended, now);
  }

  void set_enabled(bool enabled) {
    const instant now = right_now();
    for (region& place : regions_) {
      for (const visit& each : place.open) {
        if (enabled) each.thread->skip_counts();
      }
    }
    for (region& place : regions_) {
      for (visit& each : place.open) enabled ? resume(each, now) : pause(each, now);
    }
  }

  /// All but the devices. Open visits count up to now.
  [[nodiscard]] static region_report report(const region& place, instant now) {
    thread_totals sum = place.totals;
    for (const visit& each : place.open) {
      if (each.counting) sum.add_difference(each.thread->totals(now), each.start);
    }
    const auto time = [](std::int64_t count) { return std::chrono::nanoseconds{std::max<std::int64_t>(count, 0)}; };
    region_report made;
    made.name = place.name;
    made.elapsed = timesheet::elapsed(place.page, now);
    made.visits = place.visits;
    made.threads = place.threads;
    made.runtime_calls = sum.calls;
    made.host_times = {time(sum.time - sum.runtime - sum.communication), time(sum.runtime), time(sum.communication)};
    if (place.visits != 0) made.counters = sum.counters;
    return made;
  }

  /// A slice for each visit that is still open.
  [[nodiscard]] std::vector<slice> open_slices(instant now) const {
    std::vector<slice> found;
    for (const region& place : regions_) {
      for (const visit& each : place.open) {
        if (each.began != 0) found.push_back(slice_of(each, now));
      }
    }
    return found;
  }

  static constexpr const char* category = "region";

 private:
  struct name_order {
    using is_transparent = void;

    static std::string_view key(const region* place) noexcept { return place->name; }
    static std::string_view key(std::string_view name) noexcept { return name; }
    bool operator()(const auto& a, const auto& b) const noexcept { return key(a) < key(b); }
  };

  static slice slice_of(const visit& stay, instant now) noexcept {
    return {
        .name = stay.place->name, .category = category, .on_thread = {stay.began, now}, .thread = stay.thread->id()};
  }

  static void note_visitor(region& place, const std::shared_ptr<thread_clock>& thread) {
    if (std::ranges::any_of(place.visitors, [&thread](const auto& each) {
          return !each.owner_before(thread) && !thread.owner_before(each);
        }))
      return;
    std::erase_if(place.visitors, [](const auto& each) { return each.expired(); });
    place.visitors.push_back(thread);
    ++place.threads;
  }

  void resume(visit& stay, instant now) {
    note_visitor(*stay.place, stay.thread);
    if (stay.outermost) sheet_->open(stay.place->page, now);
    if (stay.start.time == 0) ++stay.place->visits;
    stay.began = now;
    stay.start = stay.thread->totals(now);
    stay.counting = stay.outermost;
  }

  void pause(visit& stay, instant now) {
    if (stay.began == 0) return;
    const slice whole = slice_of(stay, now);
    stay.began = 0;
    if (std::exchange(stay.counting, false)) {
      thread_totals own;
      own.add_difference(stay.thread->totals(now), stay.start);
      stay.place->totals.add_difference(own, {});
      sheet_->close(stay.place->page, now);
      if (own.counters != counter_values{})
        trace_->add(counter_sample{whole.name, whole.thread, whole.on_thread, own.counters});
    }
    trace_->add(whole);
  }

  timesheet* sheet_;
  trace* trace_;
  std::deque<region> regions_;
  std::set<region*, name_order> by_name_;
};

}  // namespace hawser::detail::monitoring
