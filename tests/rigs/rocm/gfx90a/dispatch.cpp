#include <algorithm>
#include <cstring>

#include "addressing.hpp"
#include "dispatch.hpp"

namespace gfx90a {

dispatch::dispatch(platform& outside, const hsa_kernel_dispatch_packet_t& packet, u64 queue, u64 id)
    : packet_{packet},
      queue_{queue},
      id_{id},
      grid_{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
      sides_{packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z} {
  std::memcpy(&code_, outside.map(packet.kernel_object, sizeof code_).data, sizeof code_);
  if (bit(code_.resources2, 10)) throw refusal{"the register that describes the workgroup"};
  for (u32 axis = 0; axis < 3; ++axis)
    groups_[axis] = static_cast<u32>((u64{grid_[axis]} + sides_[axis] - 1) / sides_[axis]);
}

u32 dispatch::count_waves(u64 group) const {
  const auto [width, height, depth] = sides_of(place_of(group));
  return ((width * height * depth) + wave_size - 1) / wave_size;
}

void dispatch::start(wave& w, u64 group, u32 number) const {
  const triple place = place_of(group);
  const auto [width, height, depth] = sides_of(place);
  const u32 first = number * wave_size;
  w.state = wave::phase::running;
  w.scc = w.indexes = false;
  w.pc = packet_.kernel_object + code_.entry_offset;
  w.set_mode(field(code_.resources1, 12, 8));
  w.set_pair(exec, field(all_lanes, 0, (width * height * depth) - first));
  w.scratch.resize(std::size_t{(packet_.private_segment_size + 3) / 4} * 4 * wave_size);
  set_scalars(w, place);

  // The first vector register has 10 bits for each side of the workgroup that the kernel asks about.
  const u32 bits = 10 * (1 + field(code_.resources2, 11, 2));
  triple item{first % width, first / width % height, first / width / height};
  for (u32& each : w.vectors[0]) {
    each = field(item[0] | (item[1] << 10U) | (item[2] << 20U), 0, bits);
    if (++item[0] == width) item = {0, item[1] + 1, item[2]};
    if (item[1] == height) item = {0, 0, item[2] + 1};
  }
}

dispatch::triple dispatch::place_of(u64 group) const {
  return {static_cast<u32>(group % groups_[0]), static_cast<u32>(group / groups_[0] % groups_[1]),
          static_cast<u32>(group / groups_[0] / groups_[1])};
}

dispatch::triple dispatch::sides_of(const triple& place) const {
  triple sides{};
  for (u32 axis = 0; axis < 3; ++axis) sides[axis] = std::min(sides_[axis], grid_[axis] - (place[axis] * sides_[axis]));
  return sides;
}

/// Each wave has scratch memory of its own, so the base of that and the wave's offset in it are 0.
void dispatch::set_scalars(wave& w, const triple& place) const {
  struct value {
    u64 bits;
    u32 registers;
  };
  const std::array<value, 7> values{{{u64{interleaves} << 32U, 4},  // the stack's descriptor
                                     {global_memory::packet_address, 2},
                                     {queue_, 2},
                                     {reinterpret_cast<u64>(packet_.kernarg_address), 2},
                                     {id_, 2},
                                     {0, 2},  // the base of flat scratch
                                     {packet_.private_segment_size, 1}}};
  u32 next = 0;
  for (u32 which = 0; which < values.size(); ++which) {
    if (!bit(code_.wanted, which)) continue;
    w.set_pair(next, values[which].bits);
    next += values[which].registers;
  }
  next = field(code_.resources2, 1, 5);
  for (u32 axis = 0; axis < 3; ++axis) {
    if (bit(code_.resources2, 7 + axis)) w.scalars[next++] = place[axis];
  }
  w.scalars[next] = 0;
}

}  // namespace gfx90a
