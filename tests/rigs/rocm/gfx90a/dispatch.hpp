#pragma once

#include <hsa/hsa.h>

#include <array>

#include "platform.hpp"
#include "wave.hpp"

namespace gfx90a {

/// A kernel to run, and the state that the hardware gives each of its waves.
class dispatch {
 public:
  /// `queue` is the queue's address, and `id` the packet's number in it. Throws `refusal`.
  dispatch(platform& outside, const hsa_kernel_dispatch_packet_t& packet, u64 queue, u64 id);

  [[nodiscard]] const hsa_kernel_dispatch_packet_t& packet() const { return packet_; }
  [[nodiscard]] u64 count_groups() const { return u64{groups_[0]} * groups_[1] * groups_[2]; }

  /// Workgroups are numbered with x changing fastest. Those at the grid's far edges may be smaller.
  [[nodiscard]] u32 count_waves(u64 group) const;

  /// Sets the registers of one wave of a workgroup.
  void start(wave& w, u64 group, u32 number) const;

 private:
  using triple = std::array<u32, 3>;

  /// What the kernel object points to. ROCr's own kernels have an older form, with these members in the same places.
  struct descriptor {
    std::array<u32, 4> sizes;
    u64 entry_offset;
    std::array<u32, 6> reserved;
    u32 resources1;
    u32 resources2;
    u32 wanted;  ///< A bit for each value that is to be in the first scalar registers.
  };

  [[nodiscard]] triple place_of(u64 group) const;
  [[nodiscard]] triple sides_of(const triple& place) const;
  void set_scalars(wave& w, const triple& place) const;

  hsa_kernel_dispatch_packet_t packet_;
  descriptor code_{};
  u64 queue_;
  u64 id_;
  triple grid_;
  triple sides_;
  triple groups_{};
};

}  // namespace gfx90a
