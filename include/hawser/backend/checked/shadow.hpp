#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/checked/accesses.hpp>
#include <hawser/backend/checked/bytes.hpp>
#include <hawser/backend/checked/cache.hpp>
#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail::checked {

/// Who else can have written some memory.
enum class provenance : std::uint8_t { own, shareable, attached, borrowed };

/// Follows one allocation through the program, and holds its syncs and contents against its accesses. Locked.
class shadow : public listed {
 public:
  /// `cpu` is null unless the memory is cached.
  shadow(std::shared_ptr<hazard_log> log, provenance source, std::span<std::byte> device, std::byte* cpu)
      : log_{std::move(log)}, source_{source}, device_{device}, accesses_{*log_, device.size()} {
    if (cpu != nullptr) cache_.emplace(cpu, device.data(), device.size());
  }

  [[nodiscard]] hazard_log& log() const noexcept { return *log_; }
  [[nodiscard]] std::span<std::byte> device_bytes() const noexcept { return device_; }

  [[nodiscard]] const buffer_origin& buffer_at(std::size_t offset) const {
    return accesses_.buffer_at(std::min(offset, device_.size() - 1));
  }

  /// Starts a buffer's life. `claim`, if any, is the moment on a queue until which the bytes were busy.
  void start_buffer(const buffer_origin& made, const access& claim) {
    settle(made.range);
    accesses_.update(made.range, [&](byte_range part, facts& known) {
      if (known.buffer.event > made.event) return;  // it was dropped unused, and the bytes have a new owner
      known.for_each_access([&](const access& early) {
        if (claim && early.event > made.event && early.queue != claim.queue)
          log_->note({words::busy_block, made, part, early, claim});
      });
      known = {.buffer = made, .written = source_ != provenance::own, .writer = claim};
      if (source_ == provenance::borrowed) known.pointer = access::now(made.from, access_mode::write, true);
      reset_bytes(part);
    });
    log_->flush();
  }

  /// Starts the life of a block in the order of another backend's queue, whose commands may yet need the old bytes.
  void rename(const buffer_origin& made) {
    accesses_.update(made.range, [&](byte_range part, facts& known) {
      if (known.buffer.event == 0) reset_bytes(part);
      known = {.buffer = made, .written = true};
    });
  }

  /// Before a command touches the device's copy. `element` is the size of one if it is a kernel, and else 0.
  void device_access(byte_range range, access_mode mode, const access& next, std::size_t element = 0) {
    if (range.size == 0) return;
    if (const cpu_use* const guard = accesses_.open_writer(lines_of(range)); guard != nullptr && guard->is_flushed) {
      report_dirty(range, words::open_writer, next);
    } else if (cache_ && guard == nullptr) {
      report_dirty(range, words::unsynced, next);
      if (next.writes) report_dirty_neighbours(range, cache_->lines_of(range), next);
    }
    judge(range, mode != access_mode::write && !next.from.has_gaps, next, mode == access_mode::write ? element : 0);
    log_->flush();
  }

  /// Before a test touches the device's copy, as the device that has it on loan or else as another.
  void physical_access(byte_range range, access_mode mode, const call_site& from) {
    const auto covers = [&](const cpu_event& each) {
      return common(each.range, range) == range && (mode == access_mode::read || each.mode != access_mode::read);
    };
    if (std::ranges::none_of(loans_, covers)) device_access(range, mode, access::now(from, mode, false));
  }

  void cpu_access(const cpu_event& event) {
    if (event.step == cpu_step::lend || event.step == cpu_step::take_back) return follow_loan(event);
    latest_ = {.range = event.range, .mode = event.mode, .by = access::now(event.from, event.mode, true)};
    if (event.step == cpu_step::begin) {
      begin_access();
    } else if (!cache_) {
      return;  // with no sync to end, a guard may rightly stay open across commands, and only its beginning counts
    } else if (event.step == cpu_step::end) {
      end_access(*cache_);
    } else if (event.step == cpu_step::flush) {
      flush_access(*cache_);
    } else if (event.step == cpu_step::pointer) {
      lend_pointer(*cache_);
    } else {
      sync_by_hand(*cache_, event.step);
    }
    log_->flush();
  }

  /// The sync that begins the latest CPU access. One that only writes needs just the lines that it shares.
  void fetch(byte_range range, access_mode mode) {
    if (!cache_) return;
    const std::array<byte_range, 2> needed =
        mode == access_mode::write ? edges(range, cache_->lines_of(range)) : std::array{range, byte_range{}};
    for (const byte_range part : needed) {
      if (part.size == 0) continue;
      const byte_range lines = cache_->lines_of(part);
      report_dirty_neighbours(latest_.range, common(lines, cache_->lines_of(latest_.range)), latest_.by);
      report_dirty(lines, words::discarded, latest_.by);
      cache_->fetch(lines);
      accesses_.update(lines, [this](byte_range /*part*/, facts& known) {
        known.reported = false;
        known.fetched = latest_.by.event;
      });
    }
    log_->flush();
  }

  /// The sync that ends a read, which on 32-bit Arm and on older arm64 kernels discards the cache again.
  void discard(byte_range range) {
    if (!cache_) return;
    report_dirty(cache_->lines_of(range), words::discarded, latest_.by);
    cache_->fetch(range);
    log_->flush();
  }

  void write_back(byte_range range) noexcept {
    if (cache_ && !is_read_only) cache_->write_back(range);
  }

  /// Reports what no later access has brought to light.
  void settle() { settle({.offset = 0, .size = device_.size()}); }

  std::uint64_t physical_address = 0;
  bool is_read_only = false;  ///< The device's copy cannot be written through this mapping.

 private:
  /// The parts of `lines` on either side of `range`.
  static std::array<byte_range, 2> edges(byte_range range, byte_range lines) noexcept {
    return {common(lines, between(0, range.offset)), common(lines, between(end_of(range), SIZE_MAX))};
  }

  static bool holds_results(const facts& known) noexcept {
    return known.written && known.writer && !known.writer.by_cpu && is_ordered(known.writer.when);
  }

  [[nodiscard]] byte_range dirty(byte_range range) const noexcept {
    return cache_ ? cache_->dirty(range) : byte_range{};
  }
  [[nodiscard]] byte_range lines_of(byte_range range) const noexcept {
    return cache_ ? cache_->lines_of(range) : range;
  }

  void reset_bytes(byte_range part) noexcept {
    if (source_ == provenance::own || source_ == provenance::shareable) fill_with_poison(device_.data(), part);
    if (!cache_) return;
    if (source_ == provenance::borrowed) return cache_->write_back_all(part);
    cache_->poison_cpu_copy(part);
  }

  /// A mistake is reported once: the rules that a race or a missing sync breaks in turn keep quiet.
  void judge(byte_range range, bool needs_contents, const access& next, std::size_t element = 0) {
    const bool raced = accesses_.judge(range, next);
    for (const byte_range edge : edges(range, lines_of(range))) {
      if (!raced && edge.size != 0) accesses_.judge_neighbours(edge, lines_of(edge), next);
    }
    accesses_.update(range, [&](byte_range part, facts& known) {
      // What a raw pointer wrote is known only by the poison that it replaced.
      if (needs_contents && !known.written && !known.reported && !raced) {
        const byte_range unwritten = poisoned(device_.data(), part);
        log_->note({words::unwritten, known.buffer, unwritten, {}, next});
        known.written = unwritten.size == 0;
      } else if (needs_contents && known.unset_element != 0 && !raced) {
        log_->note({words::left_unset, known.buffer, poisoned_runs(device_.data(), part, known.unset_element),
                    known.writer, next});
        known.unset_element = 0;
      }
      const bool may_stay_unset = element != 0 && (!known.written || known.unset_element != 0);
      known.record(next);
      if (may_stay_unset) known.unset_element = std::max(element, poison.size());
    });
  }

  /// Calls `visit(written, known)` for the CPU's writes to `range` that no sync has taken, nor any report.
  template <class Visit>
  void for_each_new_write(byte_range range, Visit visit) {
    accesses_.update(range, [&](byte_range part, facts& known) {
      const byte_range written = known.reported ? byte_range{} : dirty(part);
      if (written.size == 0) return;
      visit(written, known);
      known.reported = true;
    });
  }

  /// What gave the CPU the pointer through which it has written these bytes, as far as that can be known.
  [[nodiscard]] const access& author_of(byte_range written, const facts& known) const noexcept {
    if (const cpu_use* const guard = accesses_.open_writer(written); guard != nullptr && guard->by != latest_.by)
      return guard->by;
    return known.pointer ? known.pointer : known.guard;
  }

  void report_dirty(byte_range range, const wording& otherwise, const access& next) {
    for_each_new_write(range, [&](byte_range written, const facts& known) {
      const access& author = author_of(written, known);
      log_->note(
          {author && &author == &known.guard ? words::kept_pointer : otherwise, known.buffer, written, author, next});
    });
  }

  void report_dirty_neighbours(byte_range range, byte_range lines, const access& next) {
    for (const byte_range edge : edges(range, lines)) {
      for_each_new_write(edge, [&](byte_range written, const facts& known) {
        log_->note({words::shared_line, known.buffer, lines_of(written), author_of(written, known), next});
      });
    }
  }

  /// The device's access counts when the loan begins, and again when it ends.
  void follow_loan(const cpu_event& event) {
    const access now = access::now(event.from, event.mode, false);
    if (event.step == cpu_step::lend) {
      loans_.push_back(event);
      return device_access(event.range, event.mode, now);
    }
    const auto is_it = [&event](const cpu_event& each) { return each.range == event.range && each.mode == event.mode; };
    if (const auto found = std::ranges::find_if(loans_, is_it); found != loans_.end()) loans_.erase(found);
    device_access(event.range, event.mode, now);
  }

  void begin_access() {
    const bool reads_all = latest_.mode == access_mode::read && !latest_.by.from.has_gaps;
    judge(latest_.range, reads_all && dirty(latest_.range).size == 0, latest_.by);
    if (cache_) accesses_.open(latest_);
  }

  /// The guard's access so far, as of the latest step.
  [[nodiscard]] access until_now(const cpu_use& guard) const noexcept {
    access whole = guard.by;
    whole.queue = latest_.by.queue;
    whole.when = latest_.by.when;
    return whole;
  }

  void flush_access(cache& lines) {
    cpu_use* const guard = accesses_.guard_of(latest_);
    if (guard == nullptr) return;
    end_flushed(lines, *guard);
    if (!std::exchange(guard->is_flushed, true)) record_access(lines, *guard);
  }

  void end_access(cache& lines) {
    const std::optional<cpu_use> guard = accesses_.close(latest_);
    if (guard) guard->is_flushed ? end_flushed(lines, *guard) : record_access(lines, *guard);
  }

  /// Only what it has written since its flush can conflict with the commands that read.
  void end_flushed(cache& lines, const cpu_use& guard) {
    if (!guard.is_flushed) return;
    access later = until_now(guard);
    later.event = latest_.by.event;
    lines.for_each_dirty(guard.range, [&](byte_range written) { judge(written, false, later); });
  }

  void record_access(cache& lines, const cpu_use& guard) {
    if (guard.mode == access_mode::write) lines.write_back_all(guard.range);
    const access whole = until_now(guard);
    const bool lent_pointer = !std::string_view{whole.from.call}.starts_with("copy_");
    accesses_.update(guard.range, [&](byte_range /*part*/, facts& known) {
      known.record(whole);
      if (whole.writes) known.reported = false;
      if (lent_pointer && (whole.writes || !known.guard.writes)) known.guard = whole;
    });
  }

  void sync_by_hand(cache& lines, cpu_step step) {
    const byte_range range = latest_.range;
    std::erase_if(suspects_, [range](const finding& each) { return overlap(each.buffer.range, range); });
    latest_.by.writes = step == cpu_step::sync_for_device;
    if (!latest_.by.writes) return judge(range, false, latest_.by);
    const bool is_by_hand = !is_read_only && std::string_view{latest_.by.from.call} == "sync_for_device";
    bool any = false;
    lines.for_each_dirty(range, [&](byte_range written) {
      any = true;
      judge(written, false, latest_.by);
    });
    accesses_.update(range, [&](byte_range part, facts& known) {
      known.reported = false;
      // A store of the bytes that were there leaves no trace. It is the one reason to sync when nothing has changed.
      if (!any && known.pointer && holds_results(known) && is_by_hand) lines.write_back_all(part);
    });
  }

  /// A program that has synced some of the range may well use only that.
  void lend_pointer(const cache& lines) {
    std::uint64_t fetched = 0;
    accesses_.update(latest_.range, [&fetched](byte_range /*part*/, const facts& known) {
      fetched = std::max(fetched, known.fetched);
    });
    accesses_.update(latest_.range, [&](byte_range part, facts& known) {
      known.pointer = latest_.by;
      const auto is_this_buffer = [&known](const finding& each) { return each.buffer == known.buffer; };
      if (known.writer.event < fetched || !holds_results(known) || std::ranges::any_of(suspects_, is_this_buffer))
        return;
      if (lines.stale(part).size != 0)
        suspects_.emplace_back(words::stale, known.buffer, part, known.writer, latest_.by);
    });
  }

  void settle(byte_range range) {
    std::erase_if(suspects_, [&](const finding& each) {
      const bool due = overlap(each.buffer.range, range);
      if (due) log_->note(each);
      return due;
    });
    accesses_.update(range, [&](byte_range part, facts& known) {
      if (!known.guard || known.pointer || known.reported || accesses_.open_writer(part) != nullptr) return;
      const byte_range written = dirty(part);
      log_->note({words::kept_pointer, known.buffer, written, known.guard, {.from = {"the device", {}}}});
      known.reported = written.size != 0;
    });
    log_->flush();
  }

  std::shared_ptr<hazard_log> log_;
  provenance source_;
  std::span<std::byte> device_;
  std::optional<cache> cache_;
  accesses accesses_;
  cpu_use latest_;
  std::vector<cpu_event> loans_;   ///< Those that have not ended.
  std::vector<finding> suspects_;  ///< Pointers to stale bytes, which a manual sync may yet justify.
};

}  // namespace hawser::detail::checked
