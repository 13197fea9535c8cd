#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <hawser/base/detail/function_ref.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/memory/detail/byte_span.hpp>
#include <hawser/memory/detail/queue_marks.hpp>

namespace hawser::detail {

/// Bytes that all have the same marks.
struct marked_span : boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  friend bool operator<(const marked_span& a, const marked_span& b) noexcept { return a.bytes.end < b.bytes.end; }

  /// See `queue_marks::forget_ended`. The queue `own` is taken to have completed `own_completed` commands, since its
  /// submitter would take the counter's line from its worker.
  [[gnu::noinline]] void forget_ended(bool superseded, const generation* own = nullptr,
                                      std::uint64_t own_completed = 0) noexcept {
    for (std::size_t i = marks.size(); i-- != 0;) {
      marks[i].forget_ended(superseded,
                            marks[i].queue.get() == own ? own_completed : marks[i].queue->queue->completed());
      if (marks[i].read || marks[i].write) continue;
      if (i + 1 != marks.size()) marks[i] = marks.back();
      marks.pop_back();
    }
  }

  byte_span bytes;
  std::vector<queue_marks> marks;
};

/// The marks on an object's bytes, in disjoint spans. Not thread-safe.
///
/// A visit takes logarithmic time, and then time for each span that it meets. A span with no marks stays, as it is
/// likely to be used again, until their number has doubled. So the size follows what is unfinished, and not what has
/// ever been.
class mark_map {
 public:
  using visitor = function_ref<void(marked_span&)>;

  mark_map() = default;
  mark_map(const mark_map&) = delete;
  mark_map& operator=(const mark_map&) = delete;
  [[gnu::noinline]] ~mark_map() {
    while (marked_span* const next = spans_.unlink_leftmost_without_rebalance()) delete next;
    while (spare_count_ != 0) delete spares_[--spare_count_];
  }

  /// Whether any span has marks.
  [[nodiscard]] bool has_marks() const noexcept { return marked_ != 0; }

  /// Whether a span has been dropped since this was last asked.
  [[nodiscard]] bool take_erased() noexcept { return std::exchange(has_erased_, false); }

  /// Visits the spans that overlap `bytes`.
  [[gnu::noinline]] void look(byte_span bytes, visitor visit) {
    for (marked_span* each = first_in(bytes); each != nullptr && each->bytes.begin < bytes.end;) {
      apply(visit, *each);
      each = each->bytes.end < bytes.end ? after(*each) : nullptr;
    }
  }

  /// Visits spans that cover exactly `bytes`.
  [[gnu::noinline]] void change(byte_span bytes, visitor visit) {
    marked_span* next = first_in(bytes);
    marked_span* previous = nullptr;
    for (std::uint64_t at = bytes.begin; at < bytes.end; at = previous->bytes.end) {
      if (previous != nullptr) next = after(*previous);
      marked_span& part = carve({.begin = at, .end = bytes.end}, next);
      apply(visit, part);
      if (previous != nullptr) merge(*previous, part);
      previous = latest_ = &part;
    }
  }

  /// Visits one span.
  template <class Visit>
  void apply(const Visit& visit, marked_span& span) {
    const bool was_marked = !span.marks.empty();
    visit(span);
    marked_ += static_cast<std::size_t>(!span.marks.empty()) - static_cast<std::size_t>(was_marked);
  }

  /// Drops the spans that have nothing left to say, if it is time to.
  void sweep() noexcept {
    if (count_ >= next_sweep_) [[unlikely]]
      sweep_now();
  }

 private:
  using span_set = boost::intrusive::multiset<marked_span, boost::intrusive::constant_time_size<false>>;

  static constexpr std::size_t first_sweep = 64;

  /// The first span that ends after `bytes` begin.
  [[nodiscard]] marked_span* first_in(byte_span bytes) noexcept {
    if (latest_ != nullptr && latest_->bytes.begin == bytes.begin) return latest_;
    marked_span key;
    key.bytes.end = bytes.begin + 1;
    const auto found = spans_.lower_bound(key);
    return latest_ = found != spans_.end() ? &*found : nullptr;
  }

  [[nodiscard, gnu::noinline]] marked_span* after(marked_span& span) noexcept {
    const auto next = ++spans_.iterator_to(span);
    return next != spans_.end() ? &*next : nullptr;
  }

  /// Returns a span that begins with `bytes` and ends within them. `next` is the first that ends after they begin.
  marked_span& carve(byte_span bytes, marked_span* next) {
    if (next == nullptr || next->bytes.begin > bytes.begin)
      return split_off(
          next, {.begin = bytes.begin, .end = next != nullptr ? std::min(bytes.end, next->bytes.begin) : bytes.end});
    if (next->bytes.begin < bytes.begin) split_off(next, {.begin = next->bytes.begin, .end = bytes.begin});
    return next->bytes.end > bytes.end ? split_off(next, bytes) : *next;
  }

  /// Makes a span of `bytes`, which are the start of `next` or lie in the gap before it.
  [[gnu::noinline]] marked_span& split_off(marked_span* next, byte_span bytes) {
    const bool splits = next != nullptr && next->bytes.begin < bytes.end;
    if (spare_count_ == 0) spares_[0] = new marked_span, spare_count_ = 1;
    marked_span* const made = spares_[spare_count_ - 1];
    made->marks.clear();
    made->marks.reserve(2);
    for (std::size_t i = 0; splits && i < next->marks.size(); ++i) made->marks.push_back(next->marks[i]);
    --spare_count_;
    made->bytes = bytes;
    if (splits) next->bytes.begin = bytes.end;
    spans_.insert(*made);
    ++count_;
    marked_ += made->marks.empty() ? 0U : 1U;
    return *made;
  }

  /// Has `right` take over its neighbour, if they say the same.
  void merge(marked_span& left, marked_span& right) noexcept {
    if (left.marks.size() != right.marks.size()) return;
    for (std::size_t i = 0; i < left.marks.size(); ++i) {
      if (!left.marks[i].matches(right.marks[i])) return;
    }
    for (std::size_t i = 0; i < left.marks.size(); ++i) {
      right.marks[i].read.since = std::min(left.marks[i].read.since, right.marks[i].read.since);
      right.marks[i].write.since = std::min(left.marks[i].write.since, right.marks[i].write.since);
    }
    right.bytes.begin = left.bytes.begin;
    erase(left);
  }

  [[gnu::noinline]] void erase(marked_span& span) noexcept {
    spans_.erase(spans_.iterator_to(span));
    --count_;
    marked_ -= span.marks.empty() ? 0U : 1U;
    latest_ = nullptr;
    has_erased_ = true;
    span.marks.clear();
    if (spare_count_ == spares_.size()) return delete &span;
    spares_[spare_count_++] = &span;
  }

  [[gnu::cold]] void sweep_now() noexcept {
    for (marked_span* next = &*spans_.begin(); next != nullptr;) {
      marked_span& each = *std::exchange(next, after(*next));
      apply([](marked_span& span) { span.forget_ended(false); }, each);
      if (each.marks.empty()) erase(each);
    }
    next_sweep_ = std::max(first_sweep, 2 * count_);
  }

  span_set spans_;
  marked_span* latest_ = nullptr;  ///< A hint.
  std::size_t count_ = 0;
  std::size_t marked_ = 0;
  std::size_t next_sweep_ = first_sweep;
  bool has_erased_ = false;
  std::array<marked_span*, 4> spares_{};  ///< So that a slice of a buffer that is also used whole costs no allocation.
  std::size_t spare_count_ = 0;
};

}  // namespace hawser::detail
