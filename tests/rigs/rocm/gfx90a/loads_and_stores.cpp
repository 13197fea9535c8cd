// Plain accesses to global, shared and private memory.

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "addressing.hpp"
#include "operations.hpp"

namespace gfx90a {
namespace {

using use = global_memory::use;

/// An access's `detail` has its `space` in the low bits, and these.
enum access_detail : u8 {
  space_bits = 7,
  extends = 8,    ///< A narrow value has a sign.
  low_half = 16,  ///< The value is half of its register, and the other half stays.
  high_half = 32,
};

template <u32 Size>
using words = std::array<u32, (Size + 3) / 4>;

/// Calls `move(place, byte offset, size)` for each piece of a lane's access. The sizes are constants, so that the host
/// never sees half of a word or of a pair.
template <u32 Size, class Move>
void for_each_piece(const addressing& places, u32 lane, use how, Move move) {
  const u64 address = places.of(lane);
  if (!places.is_private(address)) return move(places.reach(address, lane, Size, how), 0U, Size);
  constexpr u32 piece = std::min(Size, 4U);
  if (address % piece == 0) {
    for (u32 offset = 0; offset < Size; offset += piece)
      move(places.reach(address + offset, lane, piece, how), offset, piece);
  } else {
    for (u32 offset = 0; offset < Size; ++offset) move(places.reach(address + offset, lane, 1, how), offset, 1U);
  }
}

template <u32 Size>
void load(wave& w, const instruction& in) {
  const u32 detail = in.does.detail;
  const addressing places{w, in, static_cast<space>(detail & space_bits), in.operands[1]};
  lanes<u32>* const target = &w.vectors[in.operands[0].index];
  w.for_each_active([&](u32 lane) {
    words<Size> value{};
    for_each_piece<Size>(places, lane, in.coherent ? use::coherent_read : use::read,
                         [&](const std::byte* from, u32 offset, u32 size) {
                           std::memcpy(reinterpret_cast<std::byte*>(value.data()) + offset, from, size);
                         });
    if constexpr (Size < 4) {
      if ((detail & extends) != 0) value[0] = to_bits(field(from_bits<i32>(value[0]), 0, Size * 8));
      if ((detail & low_half) != 0) value[0] = (value[0] & 0xFFFFU) | ((*target)[lane] & 0xFFFF'0000U);
      if ((detail & high_half) != 0) value[0] = (value[0] << 16U) | ((*target)[lane] & 0xFFFFU);
    }
    for (u32 word = 0; word < value.size(); ++word) target[word][lane] = value[word];
  });
}

template <u32 Size>
void store(wave& w, const instruction& in) {
  const auto kind = static_cast<space>(in.does.detail & space_bits);
  const bool data_is_first = kind == space::buffer;
  const addressing places{w, in, kind, in.operands[data_is_first ? 1 : 0]};
  const lanes<u32>* const source = &w.vectors[in.operands[data_is_first ? 0 : 1].index];
  const u32 shift = (in.does.detail & high_half) != 0 ? 16 : 0;
  w.for_each_active([&](u32 lane) {
    words<Size> value{};
    for (u32 word = 0; word < value.size(); ++word) value[word] = source[word][lane] >> shift;
    for_each_piece<Size>(places, lane, in.coherent ? use::coherent_write : use::write,
                         [&](std::byte* to, u32 offset, u32 size) {
                           std::memcpy(to, reinterpret_cast<std::byte*>(value.data()) + offset, size);
                         });
  });
}

/// One of the two places in shared memory that an instruction names. `detail` is the unit of its offsets.
std::byte* place_of_two(wave& w, const instruction& in, u32 base, u32 which, u32 size) {
  return w.group->reach(base + (field(in.immediate, which * 8, 8) * in.does.detail), size);
}

template <u32 Words>
void load_two(wave& w, const instruction& in) {
  w.for_each_active([&](u32 lane) {
    const u32 base = w.vectors[in.operands[1].index][lane];
    for (u32 word = 0; word < 2 * Words; ++word) {
      std::memcpy(&w.vectors[in.operands[0].index + word][lane],
                  place_of_two(w, in, base + (word % Words * 4), word / Words, 4), 4);
    }
  });
}

template <u32 Words>
void store_two(wave& w, const instruction& in) {
  w.for_each_active([&](u32 lane) {
    const u32 base = w.vectors[in.operands[0].index][lane];
    for (u32 word = 0; word < 2 * Words; ++word) {
      std::memcpy(place_of_two(w, in, base + (word % Words * 4), word / Words, 4),
                  &w.vectors[in.operands[1 + (word / Words)].index + (word % Words)][lane], 4);
    }
  });
}

/// `detail` is the size.
void load_scalars(wave& w, const instruction& in) {
  const operand& step = in.source(1);
  const i64 offset = (step.kind == operand::form::scalar ? w.scalars[step.index] : step.number) + in.offset;
  const u64 address = (w.pair(in.source(0).index) + to_bits(offset)) & ~u64{3};
  std::memcpy(&w.scalars[in.result().index],
              w.memory->reach(address, in.does.detail, in.coherent ? use::coherent_read : use::read), in.does.detail);
}

/// Adds a load or a store for every space. Shared memory has its own words for the verb and the type.
void add_everywhere(const operation_list& list, const std::string& name, const std::string& shared_name,
                    operation does) {
  const auto add = [&](const std::string& spelled, space kind) {
    list.add(spelled, {does.run, does.detail | static_cast<u32>(kind)});
  };
  add("global_" + name, space::global);
  add("flat_" + name, space::flat);
  add("scratch_" + name, space::scratch);
  add("buffer_" + name, space::buffer);
  add("ds_" + shared_name, space::shared);
}

struct spelling {
  const char* name = nullptr;
  const char* shared_name = nullptr;
  operation does;
};

constexpr std::array<spelling, 22> spellings{{
    {"load_ubyte", "read_u8", {load<1>}},
    {"load_sbyte", "read_i8", {load<1>, extends}},
    {"load_ushort", "read_u16", {load<2>}},
    {"load_sshort", "read_i16", {load<2>, extends}},
    {"load_ubyte_d16", "read_u8_d16", {load<1>, low_half}},
    {"load_sbyte_d16", "read_i8_d16", {load<1>, low_half | extends}},
    {"load_short_d16", "read_u16_d16", {load<2>, low_half}},
    {"load_ubyte_d16_hi", "read_u8_d16_hi", {load<1>, high_half}},
    {"load_sbyte_d16_hi", "read_i8_d16_hi", {load<1>, high_half | extends}},
    {"load_short_d16_hi", "read_u16_d16_hi", {load<2>, high_half}},
    {"load_dword", "read_b32", {load<4>}},
    {"load_dwordx2", "read_b64", {load<8>}},
    {"load_dwordx3", "read_b96", {load<12>}},
    {"load_dwordx4", "read_b128", {load<16>}},
    {"store_byte", "write_b8", {store<1>}},
    {"store_short", "write_b16", {store<2>}},
    {"store_byte_d16_hi", "write_b8_d16_hi", {store<1>, high_half}},
    {"store_short_d16_hi", "write_b16_d16_hi", {store<2>, high_half}},
    {"store_dword", "write_b32", {store<4>}},
    {"store_dwordx2", "write_b64", {store<8>}},
    {"store_dwordx3", "write_b96", {store<12>}},
    {"store_dwordx4", "write_b128", {store<16>}},
}};

template <u32 Words>
void add_pairs(const operation_list& list) {
  list.add("ds_read2_b%", {load_two<Words>, Words * 4});
  list.add("ds_write2_b%", {store_two<Words>, Words * 4});
  list.add("ds_read2st64_b%", {load_two<Words>, Words * 4 * 64});
  list.add("ds_write2st64_b%", {store_two<Words>, Words * 4 * 64});
}

}  // namespace

void add_loads_and_stores(const operation_list& list) {
  const operation_list accesses = list.of("", operation::accesses);
  for (const spelling& each : spellings) add_everywhere(accesses, each.name, each.shared_name, each.does);
  add_pairs<1>(accesses.of("32"));
  add_pairs<2>(accesses.of("64"));
  accesses.add("s_load_dword", {load_scalars, 4});
  for (const u32 count : {2U, 4U, 8U, 16U})
    accesses.add("s_load_dwordx" + std::to_string(count), {load_scalars, count * 4});
}

}  // namespace gfx90a
