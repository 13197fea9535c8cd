#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <hawser/backend/hsa/copy_channel.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::hsa {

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
    give_back(mine);
  }

  void copy(const place& to, const place& from, const row_copy& rows) {
    if (rows.to.count_rows() == 1) return copy(to, from, rows.to.row_bytes);
    std::list<kit> mine = take_kit();
    const copy_channel& channel = mine.front().channels[0];
    const bool is_direct = copy_channel::connects(to, from);
    rows.for_each_rectangle(is_direct ? SIZE_MAX : chunk, [&](const rectangle& part) {
      if (is_direct) return channel.start(to, from, part);
      channel.start(stage_of(mine.front()), from, part.onto_stage());
      channel.start(to, stage_of(mine.front()), part.off_stage());
    });
    give_back(mine);
  }

  /// Fills the stage, and copies that to the rows.
  void fill(const place& to, std::span<const std::byte> pattern, const row_layout& layout) {
    const row_copy rows{layout, layout.packed()};
    if (layout.size_bytes() == 0) return;
    if (rows.to.count_rows() == 1 || pattern.size() > chunk) {
      return rows.for_each_row(
          [&](std::size_t offset, std::size_t /*packed*/) { fill(to + offset, pattern, rows.to.row_bytes); });
    }
    std::list<kit> mine = take_kit();
    const place stage = stage_of(mine.front());
    const std::size_t size = std::min(layout.size_bytes(), chunk / pattern.size() * pattern.size());
    repeat(pattern, {stage.host, size});
    rows.for_each_rectangle(
        size, [&](const rectangle& part) { mine.front().channels[0].start(to, stage, part.off_stage()); });
    give_back(mine);
  }

  /// Copies in a first stretch of the pattern, and then from there to the rest, twice as much each time on a GPU.
  void fill(const place& to, std::span<const std::byte> pattern, std::size_t size) {
    constexpr std::size_t seed_size = 64 << 10;
    if (size == 0) return;
    std::vector<std::byte> seed(std::min(size, round_up(seed_size, pattern.size())));
    repeat(pattern, seed);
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

  /// Waits for its copies first.
  void give_back(std::list<kit>& mine) {
    for (const copy_channel& each : mine.front().channels) each.finish();
    const std::lock_guard lock{mutex_};
    spare_.splice(spare_.begin(), mine);
  }

  [[nodiscard]] const place& stage_of(kit& tools) const {
    if (!tools.stage) tools.stage = allocate_region(*home_, home_->coherent, {.size_bytes = 2 * chunk});
    return tools.stage->start;
  }

  /// The size of `to` is a multiple of the pattern's, and not 0.
  static void repeat(std::span<const std::byte> pattern, std::span<std::byte> to) noexcept {
    std::ranges::copy(pattern, to.begin());
    for (std::size_t done = pattern.size(); done < to.size(); done *= 2)
      std::memcpy(&to[done], to.data(), std::min(done, to.size() - done));
  }

  /// Goes through pinned memory. While one chunk leaves the stage the next enters it, and the GPU's half starts first.
  void relay(kit& tools, const place& to, const place& from, std::size_t size) const {
    const place stage = stage_of(tools);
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
