#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <mutex>

#include <hawser/base/detail/intrusive.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/counter_fence.hpp>

namespace hawser::detail {

/// The base of whatever a `watch_list` holds. Its hook checks nothing, so that a forked child can drop a list unread.
struct watch_node : boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  std::uint64_t target = 0;
  bool listed = false;  ///< Guarded by the list's mutex.

  friend bool operator<(const watch_node& a, const watch_node& b) noexcept { return a.target < b.target; }
};

/// Nodes that wait for a rising counter to reach their targets. Thread-safe, and never allocates.
///
/// `add_unless_reached` publishes the target and then reads the counter; the counter's writer stores it and then calls
/// `due`. With a `counter_fence` between the steps of each, at least one of the two sees the other, so no node is left
/// behind.
class watch_list {
 public:
  /// Lists the node and returns true, unless `counter` has got to `target`.
  [[nodiscard, gnu::noinline]] bool add_unless_reached(watch_node& node, std::uint64_t target,
                                                       const std::atomic<std::uint64_t>& counter,
                                                       counter_fence& fence) noexcept {
    const std::lock_guard lock{mutex_};
    node.target = target;
    node.listed = true;
    nodes_.insert(node);
    publish_lowest();
    fence.pair();
    if (counter.load() < target) return true;
    unlink(node);
    return false;
  }

  /// After this the list is done with the node, whether or not it was taken first.
  [[gnu::noinline]] void remove(watch_node& node) noexcept {
    const std::lock_guard lock{mutex_};
    if (node.listed) unlink(node);
  }

  /// Whether a node may be waiting for `value` or less. Takes no lock.
  [[nodiscard]] bool due(std::uint64_t value) const noexcept { return lowest_.load() <= value; }

  /// Takes out one node with a target in [first, last] and returns it, after `visit(node)` under the lock; returns null
  /// if there is none. The node is `due` until the visit has ended, so that nobody passes over one in progress.
  template <std::invocable<watch_node&> Visit>
  [[nodiscard]] watch_node* take(std::uint64_t first, std::uint64_t last, Visit visit) noexcept {
    const std::lock_guard lock{mutex_};
    watch_node key;
    key.target = first;
    const auto found = nodes_.lower_bound(key);
    if (found == nodes_.end() || found->target > last) return nullptr;
    watch_node& node = *found;
    visit(node);
    unlink(node);
    return &node;
  }

 private:
  [[gnu::noinline]] void unlink(watch_node& node) noexcept {
    nodes_.erase(nodes_.iterator_to(node));
    node.listed = false;
    publish_lowest();
  }

  void publish_lowest() noexcept { lowest_.store(nodes_.empty() ? unreachable : nodes_.begin()->target); }

  std::atomic<std::uint64_t> lowest_{unreachable};
  std::mutex mutex_;
  boost::intrusive::multiset<watch_node, boost::intrusive::constant_time_size<false>> nodes_;
};

}  // namespace hawser::detail
