#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <hawser/backend/checked/bytes.hpp>
#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/operand.hpp>
#include <hawser/backend/checked/watched_bytes.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/detail/function_ref.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>

namespace hawser::detail::checked {

/// Runs the items of a launch on the calling thread, in an order that shows whether they depend on each other. One for
/// each queue.
///
/// The items are dealt to two passes by the parity of their numbers' bits, which parts most neighbours and half of all
/// other pairs. That finds two that write one byte. To find one that reads what another writes, the first and the last
/// tile are also rehearsed in the opposite order, which must give the same bytes.
class item_checks final : kernel_observer {
 public:
  explicit item_checks(hazard_log& log) noexcept : log_{&log} {}

  /// `part(begin, end)` runs some of the indices.
  void run_range(std::span<const operand> operands, const call_site& from, std::size_t count,
                 function_ref<void(std::size_t, std::size_t)> part) {
    // After the first few, neighbours stay together, so that the loop still vectorises.
    constexpr std::size_t singles = 4096;
    constexpr std::size_t run = 256;
    const auto start_of = [count](std::size_t n) {
      return std::min(count, n < singles ? n : singles + ((n - singles) * run));
    };
    run_in_passes(operands, from, {}, count <= singles ? count : singles + divide_up(count - singles, run),
                  [&](std::size_t n) { part(start_of(n), start_of(n + 1)); });
  }

  /// `tile(n, observer)` runs one, in `local`.
  void run_tiles(std::span<const operand> operands, const call_site& from, std::size_t count,
                 std::span<std::byte> local, function_ref<void(std::size_t, kernel_observer*)> tile) {
    run_in_passes(operands, from, local, count, [&](std::size_t n) {
      const auto run = [&] {
        if (!local.empty()) fill_with_poison(local.data(), {.offset = 0, .size = local.size()});
        tile(n, this);
      };
      n == 0 || n == count - 1 ? rehearse_and_run(run) : run();
    });
  }

  /// Locked. A GPU cannot follow a pointer to ordinary memory.
  void check_pointer(const void* pointer, std::size_t position, const call_site& from) const {
    const auto holds = [pointer](const listed& each) {
      const std::span<std::byte> bytes = static_cast<const shadow&>(each).device_bytes();
      return address_of(pointer) - address_of(bytes.data()) <= bytes.size();
    };
    if (pointer == nullptr || std::any_of(world::get().memories.begin(), world::get().memories.end(), holds)) return;
    report(hazard_kind::host_pointer, from, {},
           concat("argument ", position, " of ", text_of(from), " points to ", hexadecimal{address_of(pointer)},
                  ", which is not the device's memory;\n  borrow that as a buffer, or copy it to one, and pass in(b) "
                  "or out(b)"));
  }

 private:
  enum class mode : std::uint8_t { plain, rehearsing, comparing };

  /// Of the local memory after each `for_each`.
  static constexpr std::size_t longest_trace = std::size_t{16} << 20;

  /// Calls `each(n)` for the numbers below `count` that belong to one pass.
  static void run_pass(int pass, std::size_t count, function_ref<void(std::size_t)> each) {
    for (std::size_t n = 0; n < count; ++n) {
      if (std::popcount(n) % 2 == pass) each(n);
    }
  }

  void run_in_passes(std::span<const operand> operands, const call_site& from, std::span<std::byte> local,
                     std::size_t count, function_ref<void(std::size_t)> each) {
    outputs_.resize(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const bool is_output = operands[i].memory != nullptr && operands[i].mode != access_mode::read;
      outputs_[i].watch({operands[i].pointer, is_output ? operands[i].range.size : 0});
    }
    local_.watch(local);
    mode_ = mode::plain;
    observer_of_this_kernel = this;
    const at_exit leave{[] { observer_of_this_kernel = nullptr; }};
    for (watched_bytes& memory : outputs_) memory.begin_first_pass();
    run_pass(0, count, each);
    for (watched_bytes& memory : outputs_) memory.begin_second_pass();
    run_pass(1, count, each);
    for (watched_bytes& memory : outputs_) memory.end_second_pass();
    const auto locked = world::lock();
    report_all(operands, from);
  }

  void rehearse_and_run(function_ref<void()> run) {
    std::vector<std::vector<std::byte>> other;
    other.reserve(outputs_.size());
    for (const watched_bytes& each : outputs_) other.emplace_back(each.bytes().begin(), each.bytes().end());
    trace_.clear();
    mode_ = mode::rehearsing;
    has_used_atomics_ = false;
    run();

    // Arguments may overlap, so all are read before any is put back.
    std::vector<std::vector<std::byte>> rehearsed;
    rehearsed.reserve(outputs_.size());
    for (const watched_bytes& each : outputs_) rehearsed.emplace_back(each.bytes().begin(), each.bytes().end());
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      std::copy(other[i].begin(), other[i].end(), outputs_[i].bytes().begin());
    mode_ = mode::comparing;
    has_used_atomics_ = false;
    compared_ = 0;
    run();

    mode_ = mode::plain;
    if (has_used_atomics_ || local_.collided.size != 0) return;
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      outputs_[i].note_collision(difference(outputs_[i].bytes().data(), rehearsed[i].data(), {0, rehearsed[i].size()}));
  }

  std::span<const std::size_t> begin_pass(int pass, std::size_t count) override {
    const bool is_backwards = mode_ == mode::rehearsing;
    items_.clear();
    run_pass(is_backwards ? 1 - pass : pass, count, [this](std::size_t n) { items_.push_back(n); });
    if (is_backwards) std::reverse(items_.begin(), items_.end());
    pass == 0 ? local_.begin_first_pass() : local_.begin_second_pass();
    return items_;
  }

  void end_passes() override {
    const std::span<std::byte> local = local_.bytes();
    local_.end_second_pass();
    if (mode_ == mode::rehearsing) {
      if (!has_used_atomics_ && trace_.size() < longest_trace) trace_.insert(trace_.end(), local.begin(), local.end());
      return;
    }
    // What an atomic operation returns rightly depends on the order, and so may all that follows.
    if (mode_ != mode::comparing || has_used_atomics_ || compared_ == trace_.size() || local_.collided.size != 0)
      return;
    local_.note_collision(difference(local.data(), &trace_[compared_], {0, local.size()}));
    compared_ += local.size();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): without memory for one bit a byte, the process ends
  void on_atomic(const void* address, std::size_t size, bool reads) noexcept override {
    has_used_atomics_ = true;
    local_.note_atomic(address, size, reads);
    for (watched_bytes& each : outputs_) each.note_atomic(address, size, reads);
  }

  void report_all(std::span<const operand> operands, const call_site& from) const {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].memory == nullptr) continue;
      const auto start = static_cast<std::ptrdiff_t>(operands[i].range.offset);
      operands[i].report(words::items_collide, outputs_[i].collided, start);
      operands[i].report(words::unset_atomic, outputs_[i].unset, start);
    }
    const auto report_local = [&](hazard_kind kind, byte_range bytes, const char* what) {
      if (bytes.size == 0) return;
      report(
          kind, from, bytes,
          concat("bytes [", bytes.offset, ", ", end_of(bytes), ") of a tile's local memory\n  ", text_of(from), what));
    };
    report_local(hazard_kind::race, local_.collided,
                 " has items that use them within one for_each, and one writes;\n  split the for_each in two, or use "
                 "hawser::atomic_ref");
    report_local(hazard_kind::uninitialized_read, local_.unset,
                 " updates them atomically before anything has written them;\n  set them in an earlier for_each");
  }

  void report(hazard_kind kind, const call_site& from, byte_range bytes, std::string message) const {
    log_->add({.kind = kind,
               .message = std::move(message),
               .buffer = {},
               .range = bytes,
               .first = from.where,
               .second = from.where});
  }

  hazard_log* log_;
  std::vector<watched_bytes> outputs_;  ///< For each operand; empty unless the kernel may write it.
  watched_bytes local_;
  std::vector<std::size_t> items_;  ///< Of the pass that is running.
  mode mode_ = mode::plain;
  bool has_used_atomics_ = false;  ///< In this run of a tile.
  std::vector<std::byte> trace_;
  std::size_t compared_ = 0;
};

}  // namespace hawser::detail::checked
