#pragma once

#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

#include "model.hpp"
#include "peer.hpp"

namespace soak {

/// Puts a marker before each command, if it is asked to.
struct expander {
  template <class Command, class Next>
  void operator()(Command command, Next next) const {
    if (expands) next(hawser::command::marker{"before"});
    next(std::move(command));
  }

  bool expands;
};

using any_queue = hawser::proxy_queue<hawser::queue<backend>, expander, hawser::monitor_interceptor>;

/// What the threads have in common.
struct world {
  bool capped = false;
  hawser::device<backend> dev{};
  hawser::device<backend> other{};
  hawser::pool<backend, hawser::cached_t> pool{dev, hawser::cached, {.limit_bytes = 6 << 20, .shareable = true}};
  hawser::monitor<> monitor{{.trace_records = 1000}};
  words total = hawser::allocate<std::uint32_t>(dev, 1, hawser::cached);
  std::atomic<std::uint32_t> additions{0};
  hawser::queue<backend> common{dev, {.size = 8}};
};

struct scramble {
  void operator()(std::size_t i, std::uint32_t key, std::uint32_t* values) const {
    values[i] = (values[i] * key) + static_cast<std::uint32_t>(i);
  }
};

struct term {
  std::uint32_t operator()(std::size_t i, const std::uint32_t* values) const { return values[i]; }
};

/// One thread's random program on a few queues and buffers. Each use of a buffer is ordered after the last, so the
/// results do not depend on the timing. Whatever runs short ends it with an exception, and so cancels its queues.
class episode {
 public:
  episode(world& shared, std::optional<peer>& helper, std::uint64_t seed)
      : world_{&shared}, peer_{&helper}, random_{seed} {
    for (std::size_t left = 1 + below(3); left != 0; --left) {
      const hawser::queue_options options{.size = std::size_t{16} << below(3),
                                          .ordering = ordering_,
                                          .on_error = [](const std::exception_ptr& /*error*/) {}};
      queues_.emplace_back(hawser::queue{below(4) == 0 ? shared.other : shared.dev, options}, expander{below(2) == 0},
                           shared.monitor.interceptor());
    }
  }

  /// Returns how many commands it submitted.
  std::size_t run() {
    for (slot& each : slots_) renew(each, below(queues_.size()));
    for (std::size_t left = below(120); left != 0; --left) {
      slot& target = slots_[below(slots_.size())];
      const std::size_t queue = below(queues_.size());
      if (troubled_ && below(30) == 0) {
        make_trouble(target, queue);
      } else {
        work(target, queue);
      }
    }
    std::vector<hawser::point> ends;
    ends.reserve(queues_.size());
    for (any_queue& each : queues_) ends.push_back(each.last_point());
    wait_somehow(ends);
    queues_.clear();
    const contents wanted = model_.replay(buffers_, world_->capped);
    for (const slot& each : slots_) {
      const std::vector<std::uint32_t>& values = wanted[each.number];
      expect(values.empty() || holds(each, values), "a buffer has the wrong contents");
    }
    return submitted_;
  }

 private:
  struct slot {
    words buffer;
    std::size_t number = 0;
    std::size_t last_step = 0;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::size_t note(model::step next) {
    ++submitted_;
    return model_.add(std::move(next));
  }

  /// Only a failure of the episode's own may keep a buffer from being read.
  [[nodiscard]] bool holds(const slot& source, const std::vector<std::uint32_t>& values) const try {
    return std::ranges::equal(source.buffer.read(), values);
  } catch (...) {
    const cause found = cause_of(std::current_exception());
    if (found == cause::shortage && world_->capped) throw;
    return ordering_ == hawser::ordering::inferred && model_.has_seen(found);
  }

  /// Leaves the order to Hawser, where nothing is going to fail that the model would have to follow.
  void order_unless_inferred(std::size_t queue, std::size_t earlier) {
    if (ordering_ == hawser::ordering::manual || troubled_ || world_->capped || below(8) == 0) order(queue, earlier);
  }

  /// Makes the queue wait for a step, directly or through a signal.
  void order(std::size_t queue, std::size_t earlier) {
    const model::step before = model_[earlier];
    if (before.queue == queue) return;
    hawser::point target = before.done;
    if (below(4) == 0) {
      const hawser::signal link{world_->dev};
      target = link.at(1);
      earlier = note({.queue = before.queue, .done = queues_[before.queue].signal(link, 1)});
    }
    note({.queue = queue, .done = queues_[queue].wait(target), .awaits = earlier});
  }

  /// Drops the slot's buffer, which may be busy, and fills a new one.
  void renew(slot& target, std::size_t queue) {
    any_queue& q = queues_[queue];
    const std::size_t count = 1 + below(below(400) == 0 ? 300'000 : 2000);
    target.buffer = {};
    switch (below(4)) {
      case 0:
        target.buffer = hawser::allocate<std::uint32_t>(world_->dev, count, hawser::cached, hawser::shareable);
        break;
      case 1: target.buffer = from_pool(count); break;
      default: target.buffer = from_pool(count, q);
    }
    target.number = buffers_++;
    const auto value = static_cast<std::uint32_t>(random_());
    target.last_step = note(
        {.queue = queue, .done = q.fill(target.buffer, value), .effect = [=, number = target.number](contents& all) {
           all[number].assign(count, value);
         }});
  }

  template <class... Order>
  words from_pool(std::size_t count, const Order&... order) try {
    return hawser::allocate<std::uint32_t>(world_->pool, count, order...);
  } catch (const hawser::error& refusal) {
    if (refusal.code() != hawser::errc::out_of_memory) throw;
    return hawser::allocate<std::uint32_t>(world_->dev, count, hawser::cached, hawser::shareable);
  }

  void work(slot& target, std::size_t queue) {
    switch (below(16)) {
      case 0:
      case 1: return renew(target, queue);
      case 2:
      case 3:
      case 4: return copy(slots_[below(slots_.size())], target, queue);
      case 5:
      case 6: return check_sum(target, queue);
      case 7: return scramble_through_an_attachment(target, queue);
      case 8: return below(4) == 0 ? lend_to_peer(target, queue) : disturb_others();
      case 9: return hold_up(queue, cause::none);
      default: scramble_on(target, target.buffer, queue);
    }
  }

  void make_trouble(slot& target, std::size_t queue) {
    switch (below(6)) {
      case 0: return hold_up(queue, cause::planted);
      case 1: return hold_up(queue, cause::abandoned);
      case 2: return hold_up(queue, cause::cancelled);
      case 3:
        if (below(8) == 0) lose_peer(target, queue);
        return;
      case 4: model_.note_cancelled(queue); return queues_[queue].cancel();
      default:
        note({.queue = queue, .done = queues_[queue].call([] { throw planted{}; }), .fails_with = cause::planted});
    }
  }

  void scramble_on(slot& target, const words& alias, std::size_t queue) {
    order_unless_inferred(queue, target.last_step);
    const auto key = static_cast<std::uint32_t>(random_()) | 1U;
    target.last_step = note({.queue = queue,
                             .done = queues_[queue].launch(hawser::range{alias.size()}, scramble{}, key, inout(alias)),
                             .effect = [key, number = target.number](contents& all) {
                               for (std::size_t i = 0; i < all[number].size(); ++i)
                                 scramble{}(i, key, all[number].data());
                             }});
  }

  void scramble_through_an_attachment(slot& target, std::size_t queue) {
    const auto [left, right] = hawser::channel::pair();
    left.send(hawser::share(target.buffer));
    const words alias = hawser::attach_buffer<std::uint32_t>(world_->other, right.receive(), hawser::cached);
    scramble_on(target, alias, queue);
  }

  void copy(slot& from, slot& to, std::size_t queue) {
    if (&from == &to) return;
    order(queue, from.last_step);
    order(queue, to.last_step);
    const std::size_t count = below(std::min(from.buffer.size(), to.buffer.size()) + 1);
    const std::size_t offset = below(to.buffer.size() - count + 1);
    from.last_step = to.last_step =
        note({.queue = queue,
              .done = queues_[queue].copy(from.buffer.slice(0, count), to.buffer.slice(offset, count)),
              .effect = [=, source = from.number, target = to.number](contents& all) {
                std::copy_n(all[source].data(), count, all[target].data() + offset);
              }});
  }

  /// This is how the contents of buffers that are dropped later get checked.
  void check_sum(slot& source, std::size_t queue) {
    order(queue, source.last_step);
    const words sum = hawser::allocate<std::uint32_t>(world_->dev, 1, hawser::cached);
    source.last_step =
        note({.queue = queue,
              .done = queues_[queue].reduce(hawser::range{source.buffer.size()}, out(sum), 0U, std::plus{}, term{},
                                            in(source.buffer)),
              .effect = [sum, number = source.number](contents& all) {
                expect(sum.read()[0] == std::accumulate(all[number].begin(), all[number].end(), 0U), "a sum is wrong");
              }});
  }

  /// A wait that is queued before its signal, which then ends as asked.
  void hold_up(std::size_t queue, cause end) {
    const hawser::signal gate{world_->dev};
    note({.queue = queue, .done = queues_[queue].wait(gate.at(1)), .fails_with = end});
    note({.queue = queue, .done = queues_[queue].submit(hawser::command::marker{"held"})});
    if (end == cause::none) gate.advance_to(1);
    if (end == cause::planted) gate.fail(std::make_exception_ptr(planted{}));
    if (end != cause::cancelled) return;
    model_.note_cancelled(queue);
    queues_[queue].cancel();
  }

  void hand_over(const slot& target, const hawser::signal& start, const hawser::signal& end) {
    std::optional<peer>& helper = *peer_;
    try {
      if (!helper) helper.emplace();
      if (!helper->hand_over(target.buffer, start, end))
        throw hawser::error{hawser::errc::out_of_resources, "the peer has gone"};
    } catch (...) {
      helper.reset();
      throw;
    }
  }

  /// The peer cannot be cancelled, so this waits for it.
  void lend_to_peer(slot& target, std::size_t queue) {
    order(queue, target.last_step);
    hawser::point answered;
    try {
      const hawser::signal start{world_->dev, hawser::shareable};
      const hawser::signal end{world_->dev, hawser::shareable};
      hand_over(target, start, end);
      answered = end.at(1);
      target.last_step = note(
          {.queue = queue, .done = queues_[queue].signal(start, 1), .effect = [number = target.number](contents& all) {
             for (std::uint32_t& each : all[number]) ++each;
           }});
    } catch (...) {
      peer_->reset();
      throw;
    }
    const hawser::wait_status answer = answered.wait_for(std::chrono::hours{1});
    const hawser::wait_status started = model_[target.last_step].done.wait_for(std::chrono::hours{1});
    expect((answer == hawser::wait_status::reached) == (started == hawser::wait_status::reached),
           "the peer's answer is wrong");
  }

  void lose_peer(const slot& target, std::size_t queue) {
    const hawser::signal start{world_->dev, hawser::shareable};
    const hawser::signal end{world_->dev, hawser::shareable};
    hand_over(target, start, end);
    const hawser::point lost = queues_[queue].wait(end.at(1));
    peer_->reset();
    note({.queue = queue, .done = lost, .fails_with = cause::peer_lost});
  }

  /// A queue of its own fails a write, which a reader on another inherits, and both go on after a reset.
  void fail_and_recover() {
    hawser::queue writer{world_->dev, {.size = 2, .on_error = [](const std::exception_ptr& /*error*/) {}}};
    hawser::queue reader{world_->other, {.size = 2, .on_error = [](const std::exception_ptr& /*error*/) {}}};
    const words from = from_pool(8);
    const words to = from_pool(8);
    writer.call([](std::uint32_t* /*values*/) { throw planted{}; }, out(from));
    const hawser::point inherited = reader.copy(from, to);
    reader.reset();
    writer.reset();
    if (const cause found = cause_of(inherited.error()); found != cause::shortage)
      expect(found == cause::planted, "a reader did not inherit a failure");
    writer.fill(from, 5);
    reader.copy(from, to);
    expect(to.read()[7] == 5, "a queue did not recover");
  }

  void disturb_others() {
    world_->common.call([](std::uint32_t* total) { ++*total; }, inout(world_->total));
    ++world_->additions;
    if (below(16) == 0) fail_and_recover();
    if (below(8) == 0) world_->pool.trim();
    if (below(8) == 0) world_->monitor.enable(below(2) == 0);
    if (below(32) == 0) expect(world_->monitor.report().host().parallel <= 1, "an efficiency is above 1");
  }

  void wait_somehow(const std::vector<hawser::point>& ends) {
    const auto region = world_->monitor.region("waiting");
    if (below(2) == 0) {
      const hawser::wait_result first = hawser::wait_any_for(ends, std::chrono::hours{1});
      expect(first.status == ends.at(first.index).status(), "wait_any gave the wrong status");
    } else {
      const hawser::pollable event{ends.front()};
      for (pollfd request{event.native(), POLLIN, 0}; ::poll(&request, 1, -1) != 1;) {
      }
      expect(ends.front().status() != hawser::wait_status::pending, "a pollable was readable early");
    }
  }

  world* world_;
  std::optional<peer>* peer_;
  std::mt19937_64 random_;
  hawser::ordering ordering_ = below(4) == 0 ? hawser::ordering::manual : hawser::ordering::inferred;
  bool troubled_ = below(3) == 0;
  std::array<slot, 4> slots_;
  std::size_t buffers_ = 0;
  std::size_t submitted_ = 0;
  model model_;
  std::deque<any_queue> queues_;
};

}  // namespace soak
