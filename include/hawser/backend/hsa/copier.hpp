#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::hsa {

/// One copy at a time, between places that the CPU or one GPU can both reach.
///
/// The runtime's blocking copy and fill are not used, since they never return after a fault.
class copy_channel {
 public:
  [[nodiscard]] static bool connects(const place& a, const place& b) noexcept {
    const auto reaches = [](const place& from, const place& to) {
      return from.host != nullptr || to.reach[from.home->ordinal];
    };
    return reaches(a, b) && reaches(b, a);
  }

  /// After the previous one. `size` is above zero, or the runtime would never report the end.
  void start(const place& to, const place& from, std::size_t size) const {
    finish();
    if (to.host != nullptr && from.host != nullptr) {
      std::memmove(to.host, from.host, size);
      return;
    }
    runtime::get().refuse_if_lost();
    const auto agent_of = [](const place& side) { return side.host != nullptr ? side.home->cpu : side.home->agent; };
    done_.store(1);
    const hsa_status_t status =
        ::hsa_amd_memory_async_copy(pointer_at<void>(to.address), agent_of(to), pointer_at<void>(from.address),
                                    agent_of(from), size, 0, nullptr, done_.native());
    if (status != HSA_STATUS_SUCCESS) done_.store(0);
    check(status, "copying ", size, " bytes");
  }

  void finish() const {
    done_.await_completion([] { runtime::get().refuse_if_lost(); });
    if (done_.load() >= 0) return;
    done_.store(0);
    throw_error(errc::device_failed, "a copy engine reported an error");
  }

 private:
  signal done_{0};
};

/// Copies and fills that block until they have ended. Thread-safe.
class copier {
 public:
  explicit copier(const gpu& home) noexcept : home_{&home} {}

  void copy(const place& to, const place& from, std::size_t size) {
    if (size == 0) return;
    if (to.host != nullptr && from.host != nullptr) {
      std::memmove(to.host, from.host, size);
      return;
    }
    std::list<kit> mine = take_kit();
    if (copy_channel::connects(to, from)) {
      mine.front().channels[0].start(to, from, size);
    } else {
      relay(mine.front(), to, from, size);
    }
    for (const copy_channel& each : mine.front().channels) each.finish();
    const std::lock_guard lock{mutex_};
    spare_.splice(spare_.begin(), mine);
  }

  /// Copies in a first stretch of the pattern, and then from there to the rest, twice as much each time on a GPU.
  void fill(const place& to, std::span<const std::byte> pattern, std::size_t size) {
    constexpr std::size_t seed_size = 64 << 10;
    if (size == 0) return;
    std::vector<std::byte> seed(std::min(size, round_up(seed_size, pattern.size())));
    std::ranges::copy(pattern, seed.begin());
    for (std::size_t done = pattern.size(); done < seed.size(); done *= 2) {
      std::memcpy(&seed[done], seed.data(), std::min(done, seed.size() - done));
    }
    for (std::size_t done = 0, step = 0; done < size; done += step) {
      const bool from_seed = done == 0 || to.host != nullptr;
      step = std::min(from_seed ? seed.size() : done, size - done);
      copy(to + done, from_seed ? place::of_host(seed.data()) : to, step);
    }
  }

 private:
  static constexpr std::size_t chunk = std::size_t{1} << 20;

  struct kit {
    kit() = default;
    kit(const kit&) = delete;
    kit& operator=(const kit&) = delete;

    /// After an error, the other channel's copy may still be running.
    ~kit() {
      for (const copy_channel& each : channels) {
        try {
          if (!runtime::inherited()) each.finish();
        } catch (const error&) {  // NOLINT(bugprone-empty-catch): the first error is on its way
        }
      }
    }

    std::array<copy_channel, 2> channels;
    std::optional<region> stage;  ///< A chunk for each channel.
  };

  std::list<kit> take_kit() {
    std::list<kit> mine;
    const std::lock_guard lock{mutex_};
    if (spare_.empty()) spare_.emplace_back();
    mine.splice(mine.begin(), spare_, spare_.begin());
    return mine;
  }

  /// Goes through pinned memory. While one chunk leaves the stage the next enters it, and the GPU's half starts first.
  void relay(kit& tools, const place& to, const place& from, std::size_t size) const {
    if (!tools.stage) tools.stage = allocate_region(*home_, home_->coherent, {.size_bytes = 2 * chunk});
    const place stage = tools.stage->start;
    const std::size_t count = divide_up(size, chunk);
    const auto move = [&](std::size_t index, bool enters) {
      if (index >= count) return;
      const std::size_t offset = index * chunk;
      const place half = stage + (index % 2 * chunk);
      tools.channels[index % 2].start(enters ? half : to + offset, enters ? from + offset : half,
                                      std::min(chunk, size - offset));
    };
    move(0, true);
    for (std::size_t index = 0; index < count; ++index) {
      if (to.host != nullptr) move(index + 1, true);
      move(index, false);
      if (to.host == nullptr) move(index + 1, true);
    }
  }

  const gpu* home_;
  std::mutex mutex_;
  std::list<kit> spare_;
};

}  // namespace hawser::detail::hsa
