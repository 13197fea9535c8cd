// Branches, calls, barriers, fences, and the wave's own settings.

#include <atomic>
#include <utility>

#include "operations.hpp"

namespace gfx90a {
namespace {

void jump(wave& w, const instruction& in) { w.pc += to_bits(i64{static_cast<i16>(in.immediate)} * 4); }

/// `detail` is the outcome on which it is taken.
template <class Test>
void add_branches(const operation_list& list, std::string_view if_false, std::string_view if_true, Test /*test*/) {
  const auto branch = [](wave& w, const instruction& in) {
    if (Test{}(w) == (in.does.detail != 0)) jump(w, in);
  };
  list.add(if_false, {branch, 0});
  list.add(if_true, {branch, 1});
}

void enter_phase(wave& w, const instruction& in) { w.state = static_cast<wave::phase>(in.does.detail); }

/// All waves run on one thread, so only the host could tell. `detail` is whether the fence is for the whole system.
void fence(wave& w, const instruction& in) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (in.does.detail != 0) w.memory->note_fence();
}

void send_message(wave& w, const instruction& in) {
  constexpr u32 interrupt = 1;
  if (in.immediate != interrupt) throw refusal{"this message"};
  w.outside->interrupt(field(w.scalars[m0], 0, 24));
}

/// The part of a hardware register that an instruction names.
struct hardware_field {
  enum : u8 { mode = 1, place = 4, apertures = 15 };

  explicit hardware_field(const instruction& in)
      : id{field(in.immediate, 0, 6)}, shift{field(in.immediate, 6, 5)}, width{field(in.immediate, 11, 5) + 1} {}

  u32 id;
  u32 shift;
  u32 width;
};

void get_register(wave& w, const instruction& in) {
  const hardware_field part{in};
  u32 whole = 0;  // every wave has the first place of the first compute unit
  if (part.id == hardware_field::mode) {
    whole = w.mode;
  } else if (part.id == hardware_field::apertures) {
    whole = shared_aperture | (private_aperture >> 16U);
  } else if (part.id != hardware_field::place) {
    throw refusal{"this hardware register"};
  }
  w.scalars[in.result().index] = field(whole, part.shift, part.width);
}

void set_register(wave& w, const instruction& in) {
  const hardware_field part{in};
  if (part.id != hardware_field::mode) throw refusal{"this hardware register"};
  const u32 mask = field(~0U, 0, part.width) << part.shift;
  w.set_mode((w.mode & ~mask) | ((uniform<u32>(w, in.operands[0]) << part.shift) & mask));
}

/// `m0` has the index in its low 8 bits, and from bit 12 a bit for each operand that it applies to.
void set_index(wave& w, const instruction& in) {
  w.scalars[m0] = (w.scalars[m0] & ~0xFFU) | field(uniform<u32>(w, in.operands[0]), 0, 8);
}

void set_indexed_operands(wave& w, u32 which) {
  w.scalars[m0] = (w.scalars[m0] & ~0xF000U) | (field(which, 0, 4) << 12U);
}

void begin_indexing(wave& w, const instruction& in) {
  set_index(w, in);
  set_indexed_operands(w, in.immediate >> 8U);
  w.indexes = true;
}

void add_without_operands(const operation_list& list) {
  // Every instruction completes at once, so there is nothing to wait for.
  for (const char* name : {"s_nop", "v_nop", "ds_nop", "s_waitcnt", "s_setprio", "s_wakeup", "s_icache_inv",
                           "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol"}) {
    list.add(name, {[](wave& /*w*/, const instruction& /*in*/) {}});
  }
  list.add("buffer_wbinvl1", {fence, 0});
  list.add("buffer_wbinvl1_vol", {fence, 0});
  list.add("buffer_wbl2", {fence, 1});
  list.add("buffer_invl2", {fence, 1});

  list.add("s_sleep", {enter_phase, static_cast<u32>(wave::phase::napping)});
  list.add("s_barrier", {enter_phase, static_cast<u32>(wave::phase::at_barrier)});
  list.add("s_endpgm", {enter_phase, static_cast<u32>(wave::phase::ended)});
  list.add("s_trap", {[](wave& /*w*/, const instruction& /*in*/) { throw trap{"it trapped"}; }});
  list.add("s_sendmsg", {send_message});

  list.add("s_branch", {jump});
  add_branches(list, "s_cbranch_scc0", "s_cbranch_scc1", [](const wave& w) { return w.scc; });
  add_branches(list, "s_cbranch_vccz", "s_cbranch_vccnz", [](const wave& w) { return w.pair(vcc) != 0; });
  add_branches(list, "s_cbranch_execz", "s_cbranch_execnz", [](const wave& w) { return w.active() != 0; });

  list.add("s_set_gpr_idx_mode", {[](wave& w, const instruction& in) { set_indexed_operands(w, in.immediate); }});
  list.add("s_set_gpr_idx_off", {[](wave& w, const instruction& /*in*/) { w.indexes = false; }});
}

}  // namespace

void add_control(const operation_list& list) {
  add_without_operands(list.of("", operation::no_operands));

  list.add("s_getpc_b64", {[](wave& w, const instruction& in) { w.set_pair(in.result().index, w.pc); }});
  list.add("s_setpc_b64", {[](wave& w, const instruction& in) { w.pc = uniform<u64>(w, in.operands[0]); }});
  list.add("s_swappc_b64", {[](wave& w, const instruction& in) {
             w.set_pair(in.result().index, std::exchange(w.pc, uniform<u64>(w, in.source(0))));
           }});

  list.add("s_getreg_b32", {get_register});
  list.add("s_setreg_b32", {set_register});
  list.add("s_setreg_imm32_b32", {set_register});
  list.add("s_set_gpr_idx_on", {begin_indexing});
  list.add("s_set_gpr_idx_idx", {set_index});
  for (const char* name : {"s_memtime", "s_memrealtime"})
    list.add(name, {[](wave& w, const instruction& in) { w.set_pair(in.result().index, w.outside->clock()); }});
}

}  // namespace gfx90a
