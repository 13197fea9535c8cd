#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <new>
#include <numeric>
#include <optional>
#include <source_location>
#include <vector>

#include <hawser/hawser.hpp>

namespace soak {

inline thread_local std::uint64_t episode_seed = 0;

inline void expect(bool holds, const char* what, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: in episode %llu: %s\n", where.file_name(), where.line(),
               static_cast<unsigned long long>(episode_seed), what);
  std::abort();
}

/// What commands throw on purpose.
struct planted : std::exception {};

enum class cause : std::uint8_t { none, planted, cancelled, abandoned, peer_lost, shortage };

inline cause cause_of(const std::exception_ptr& error) try {
  if (error) std::rethrow_exception(error);
  return cause::none;
} catch (const planted&) {
  return cause::planted;
} catch (const std::bad_alloc&) {
  return cause::shortage;
} catch (const hawser::error& failure) {
  using hawser::errc;
  if (failure.code() == errc::cancelled) return cause::cancelled;
  if (failure.code() == errc::abandoned) return cause::abandoned;
  if (failure.code() == errc::peer_lost) return cause::peer_lost;
  expect(failure.code() == errc::out_of_memory || failure.code() == errc::out_of_resources, failure.what());
  return cause::shortage;
}

/// What each buffer of an episode holds. It is empty where that is not known.
using contents = std::vector<std::vector<std::uint32_t>>;

/// Runs an episode's commands again, one at a time and in the order of their submission, once they have all ended.
class model {
 public:
  struct step {
    std::size_t queue = 0;
    hawser::point done;
    std::optional<std::size_t> awaits{};  ///< An earlier step, whose failure is this one's too.
    cause fails_with = cause::none;
    std::function<void(contents&)> effect{};
  };

  std::size_t add(step next) {
    steps_.push_back(std::move(next));
    return steps_.size() - 1;
  }

  [[nodiscard]] const step& operator[](std::size_t index) const { return steps_[index]; }

  /// From then on any of its commands may have been cancelled.
  void note_cancelled(std::size_t queue) { cancelled_ |= 1U << queue; }

  /// Whether a command has failed in that way.
  [[nodiscard]] bool has_seen(cause wanted) const {
    return std::ranges::any_of(steps_, [wanted](const step& each) { return cause_of(each.done.error()) == wanted; });
  }

  /// Checks each point, and returns what the buffers must hold. With `capped`, a command may also run short.
  [[nodiscard]] contents replay(std::size_t buffers, bool capped) const {
    contents state(buffers);
    std::vector<cause> ends;
    std::vector<cause> queues(32, cause::none);
    for (const step& each : steps_) {
      expect(each.done.status() != hawser::wait_status::pending, "a point is pending after its queue has finished");
      const cause found = cause_of(each.done.error());
      cause wanted = queues[each.queue];
      if (wanted == cause::none && each.awaits) wanted = ends[*each.awaits];
      if (wanted == cause::none) wanted = each.fails_with;
      // A cancellation can overtake a failure that is on its way, on this queue or on one that it waits for.
      const bool cancelled =
          found == cause::cancelled && (wanted != cause::none ? cancelled_ != 0 : was_cancelled(each));
      const bool overtook = wanted == cause::cancelled && found != cause::none;
      expect(found == wanted || cancelled || overtook || (capped && found == cause::shortage),
             "a point has the wrong outcome");
      if (found == cause::none && each.effect) each.effect(state);
      queues[each.queue] = ends.emplace_back(found);
    }
    return state;
  }

 private:
  [[nodiscard]] bool was_cancelled(const step& each) const { return (cancelled_ >> each.queue & 1U) != 0; }

  std::vector<step> steps_;
  unsigned cancelled_ = 0;
};

}  // namespace soak
