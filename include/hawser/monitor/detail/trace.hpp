#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/monitor/detail/intervals.hpp>
#include <hawser/monitor/efficiency.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser::detail::monitoring {

/// Something that a thread did, a queue did, or the one asked of the other.
struct slice {
  std::string_view name;
  const char* category = "";
  std::source_location where{};
  interval on_thread{};
  interval on_queue{};  ///< Both ends are 0 if there is none.
  std::uint32_t thread = 0;
  std::uint32_t queue = 0;
  std::optional<activity_kind> activity{};
};

struct thread_label {
  std::uint32_t thread = 0;
  std::string name;
};

struct queue_label {
  std::uint32_t queue = 0;
  std::size_t device = 0;
  std::string name;
};

/// A region's counts on one thread.
struct counter_sample {
  std::string_view region;
  std::uint32_t thread = 0;
  interval when;
  counter_values counts;
};

/// The first so many records of a run. Not thread-safe.
class trace {
 public:
  explicit trace(std::size_t limit) noexcept : limit_{limit} {}

  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_; }
  void note_dropped(std::uint64_t count) noexcept { dropped_ += count; }
  [[nodiscard]] bool full() const noexcept { return slices.size() + samples.size() >= limit_; }

  void add(const slice& next) {
    constexpr std::size_t first_reserve = std::size_t{1} << 18;  // it costs nothing until it is used
    if (!admit()) return;
    if (slices.empty()) slices.reserve(std::min(limit_, first_reserve));
    slices.push_back(next);
    prefetch_for_write(pointer_at<slice>(address_of(&slices.back()) + (8 * sizeof(slice))));  // harmless past the end
  }

  void add(const counter_sample& next) {
    if (admit()) samples.push_back(next);
  }

  void add(thread_label next) {
    if (!full() && threads.size() < limit_) threads.push_back(std::move(next));
  }

  void add(queue_label next) {
    if (!full() && queues.size() < limit_) queues.push_back(std::move(next));
  }

  /// A copy of a borrowed name, which lives as long as this does. Past a few megabytes of them, a stand-in.
  [[nodiscard]] std::string_view keep(std::string_view name) {
    constexpr std::size_t most_bytes = std::size_t{4} << 20;
    constexpr std::size_t overhead = 64;
    if (const auto found = names_.find(name); found != names_.end()) return *found;
    if (full() || name_bytes_ + name.size() > most_bytes) return "(name dropped)";
    name_bytes_ += name.size() + overhead;
    return *names_.emplace(name).first;
  }

  std::vector<slice> slices;
  std::vector<counter_sample> samples;
  std::vector<thread_label> threads;
  std::vector<queue_label> queues;

 private:
  bool admit() noexcept {
    dropped_ += full() ? 1U : 0U;
    return !full();
  }

  std::size_t limit_;
  std::uint64_t dropped_ = 0;
  std::size_t name_bytes_ = 0;
  std::set<std::string, std::less<>> names_;
};

}  // namespace hawser::detail::monitoring
