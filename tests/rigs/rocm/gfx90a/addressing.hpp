#pragma once

#include <cstddef>

#include "instruction.hpp"
#include "operands.hpp"
#include "wave.hpp"

namespace gfx90a {

/// The kinds of memory instruction, by their prefixes. A `buffer` is only ever the stack.
enum class space : u8 { global, flat, scratch, buffer, shared };

/// The bit of a buffer's descriptor that interleaves its lanes, in the descriptor's second word.
inline constexpr u32 interleaves = 1U << 31U;

/// Where the lanes of a memory instruction point.
class addressing {
 public:
  /// `address` is the operand that has a value for each lane.
  addressing(wave& w, const instruction& in, space kind, const operand& address) : w_{&w}, kind_{kind} {
    const operand& last = in.operands[in.count - 1];
    const bool has_scalar = last.kind == operand::form::scalar;
    if (address.kind == operand::form::vector) low_ = &w.vectors[address.index];
    offset_ = to_bits(i64{in.offset});
    switch (kind) {
      case space::global:
      case space::flat:
        offset_ += has_scalar ? w.pair(last.index) : 0;
        high_ = has_scalar ? &zeros : low_ + 1;
        break;
      case space::scratch:
        offset_ += has_scalar ? w.scalars[last.index] : 0;
        stack_ = w.pair(flat_scratch);
        break;
      case space::buffer: {
        const u32 descriptor = in.operands[in.count - 2].index;
        if ((w.scalars[descriptor + 1] & interleaves) == 0) throw refusal{"a buffer other than the stack"};
        stack_ = field(w.pair(descriptor), 0, 48) + uniform<u32>(w, last);
        break;
      }
      case space::shared: break;
    }
  }

  [[nodiscard]] u64 of(u32 lane) const { return ((*low_)[lane] | (u64{(*high_)[lane]} << 32U)) + offset_; }

  /// Whether the address is in the lane's stack, where only the bytes of one word adjoin.
  [[nodiscard]] bool is_private(u64 address) const {
    return kind_ == space::scratch || kind_ == space::buffer ||
           (kind_ == space::flat && address >> 32U == private_aperture);
  }

  [[nodiscard]] std::byte* reach(u64 address, u32 lane, u32 size, global_memory::use how) const {
    if (kind_ != space::global) {
      const auto offset = static_cast<u32>(address);
      if (is_private(address)) return w_->private_at(stack_, offset, lane);
      if (kind_ == space::shared || address >> 32U == shared_aperture) return w_->group->reach(offset, size);
    }
    return w_->memory->reach(address, size, how);
  }

 private:
  static constexpr lanes<u32> zeros{};

  wave* w_;
  space kind_;
  const lanes<u32>* low_ = &zeros;
  const lanes<u32>* high_ = &zeros;
  u64 offset_ = 0;
  u64 stack_ = 0;
};

}  // namespace gfx90a
