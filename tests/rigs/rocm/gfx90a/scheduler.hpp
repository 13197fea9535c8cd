#pragma once

#include <atomic>
#include <memory>
#include <random>
#include <vector>

#include "decoder.hpp"
#include "dispatch.hpp"
#include "global_memory.hpp"
#include "platform.hpp"
#include "wave.hpp"

namespace gfx90a {

/// Runs kernels on the calling thread, one at a time.
///
/// As on a GPU, workgroups begin in order while there is room, so one may wait for an earlier one. The waves that have
/// begun take turns of random lengths in a random order, so that a missing barrier shows.
class scheduler {
 public:
  scheduler(platform& outside, u32 seed) : outside_{&outside}, random_{seed} {}

  /// Throws `trap`, `refusal` or what the platform does, and must not be used again then.
  [[nodiscard]] footprint run(const dispatch& work);

  /// After `run` has thrown: the instruction that it had got to, if any.
  [[nodiscard]] std::string last_instruction() const { return last_ != 0 ? decoder::text_of(last_) : ""; }

  /// Of all schedulers' kernels that have ended. An instruction counts once for its whole wave.
  static inline std::atomic<u64> instructions_run{0};

 private:
  /// Keeps objects for use again, since they are large.
  template <class T>
  class store {
   public:
    [[nodiscard]] std::size_t in_use() const { return all_.size() - spare_.size(); }
    void give_back(T& item) { spare_.push_back(&item); }

    [[nodiscard]] T& take() {
      if (spare_.empty()) return *all_.emplace_back(std::make_unique_for_overwrite<T>());
      T& item = *spare_.back();
      spare_.pop_back();
      return item;
    }

   private:
    std::vector<std::unique_ptr<T>> all_;
    std::vector<T*> spare_;
  };

  void begin_group(const dispatch& work, u64 group_id);
  u32 take_turn(wave& w, u32 longest);
  void settle(wave& w);

  platform* outside_;
  std::minstd_rand random_;
  decoder decoder_;
  global_memory memory_;
  store<wave> waves_;
  store<workgroup> groups_;
  std::vector<wave*> ready_;
  u64 last_ = 0;  ///< The bytes of the latest instruction.
};

}  // namespace gfx90a
