#include <bit>
#include <cfenv>
#include <cstring>

#include "scheduler.hpp"

namespace gfx90a {
namespace {

/// As many as the driver says that the GPU holds, which kernels with a barrier of their own across the grid go by.
constexpr std::size_t most_waves = 128;

constexpr u32 longest_turn = 512;
constexpr u32 between_polls = 8192;

/// So that reading shared memory that nobody has written shows.
constexpr std::byte unwritten{0xA5};

}  // namespace

footprint scheduler::run(const dispatch& work) {
  std::fesetenv(FE_DFL_ENV);  // the thread has the mode of the program's that made its queue
  memory_.begin(*outside_, std::bit_cast<std::array<std::byte, 64>>(work.packet()));
  last_ = 0;
  u64 count = 0;
  u64 polled_at = 0;
  for (u64 next = 0; next < work.count_groups() || !ready_.empty();) {
    while (next < work.count_groups() && waves_.in_use() + work.count_waves(0) <= most_waves) begin_group(work, next++);
    std::swap(ready_[random_() % ready_.size()], ready_.back());
    wave& chosen = *ready_.back();
    ready_.pop_back();
    count += take_turn(chosen, 1 + static_cast<u32>(random_() % longest_turn));
    settle(chosen);
    if (count - polled_at < between_polls) continue;
    polled_at = count;
    memory_.forget_translations();
    outside_->poll();
  }
  instructions_run.fetch_add(count, std::memory_order_relaxed);
  return memory_.end();
}

void scheduler::begin_group(const dispatch& work, u64 group_id) {
  workgroup& group = groups_.take();
  group.shared.assign(std::size_t{(work.packet().group_segment_size + 15) / 16} * 16, unwritten);
  group.live = work.count_waves(group_id);
  for (u32 each = 0; each < group.live; ++each) {
    wave& w = waves_.take();
    w.group = &group;
    w.memory = &memory_;
    w.outside = outside_;
    work.start(w, group_id, each);
    ready_.push_back(&w);
  }
}

/// Returns how many instructions ran.
u32 scheduler::take_turn(wave& w, u32 longest) {
  u32 count = 0;
  for (w.state = wave::phase::running; count < longest && w.state == wave::phase::running; ++count) {
    std::memcpy(&last_, memory_.reach(w.pc, sizeof last_, global_memory::use::fetch), sizeof last_);
    const instruction& in = decoder_.decode(last_);
    w.pc += in.size;
    in.does.run(w, in);
  }
  return count;
}

/// Puts a wave where it belongs after its turn. A barrier does not wait for waves that have ended.
void scheduler::settle(wave& w) {
  workgroup& group = *w.group;
  if (w.state == wave::phase::at_barrier) {
    group.at_barrier.push_back(&w);
  } else if (w.state == wave::phase::ended) {
    waves_.give_back(w);
    if (--group.live == 0) groups_.give_back(group);
  } else {
    ready_.push_back(&w);
  }
  if (group.at_barrier.size() != group.live) return;
  ready_.insert(ready_.end(), group.at_barrier.begin(), group.at_barrier.end());
  group.at_barrier.clear();
}

}  // namespace gfx90a
