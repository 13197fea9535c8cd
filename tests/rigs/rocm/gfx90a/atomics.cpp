// Atomic operations on global and shared memory. They are atomic for the host's threads too.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string>
#include <type_traits>

#include "addressing.hpp"
#include "operations.hpp"

namespace gfx90a {
namespace {

/// The new value, from the old one, the data, and what a compare-and-swap expects.
template <class Bits>
using update = Bits (*)(Bits, Bits, Bits);

/// An atomic's `detail` has its `space` in the low bits, and these.
enum atomic_detail : u8 { atomic_space_bits = 7, returns = 8, compares = 16 };

template <class Bits>
Bits value_in(const wave& w, u32 index, u32 lane) {
  if constexpr (sizeof(Bits) == 8) return w.vectors[index][lane] | (u64{w.vectors[index + 1][lane]} << 32U);
  return w.vectors[index][lane];
}

template <class Bits>
[[gnu::noinline]] void run_atomic(wave& w, const instruction& in, update<Bits> change) {
  const auto kind = static_cast<space>(in.does.detail & atomic_space_bits);
  const bool has_result = in.coherent || (in.does.detail & returns) != 0;
  const operand* const sources = &in.operands[has_result ? 1 : 0];
  const addressing places{w, in, kind, sources[0]};
  u32 data = sources[1].index;
  u32 expected = data;
  if ((in.does.detail & compares) != 0 && kind == space::shared) {
    data = sources[2].index;
  } else if ((in.does.detail & compares) != 0) {
    expected += sizeof(Bits) / 4;
  }

  lanes<Bits> before{};
  w.for_each_active([&](u32 lane) {
    const u64 address = places.of(lane);
    if (address % sizeof(Bits) != 0) throw trap{"an atomic's address is not aligned"};
    const std::atomic_ref word{
        *reinterpret_cast<Bits*>(places.reach(address, lane, sizeof(Bits), global_memory::use::coherent_write))};
    Bits& old = before[lane] = word.load();
    while (!word.compare_exchange_weak(old,
                                       change(old, value_in<Bits>(w, data, lane), value_in<Bits>(w, expected, lane)))) {
    }
  });
  if (has_result) write(w, in, before);
}

/// `name` is for global memory, and shared memory has `shared_name` and `type`.
void add_spellings(const operation_list& list, const std::string& name, const std::string& shared_name,
                   const std::string& type, operation does) {
  const auto add = [&](const std::string& spelled, space kind, u32 more = 0) {
    list.add(spelled, {does.run, does.detail | static_cast<u32>(kind) | more, operation::accesses});
  };
  std::string suffix = type.ends_with("64") ? "_x2" : "";
  if (type.starts_with('f')) suffix = "_" + type;
  add("global_atomic_" + name + suffix, space::global);
  add("flat_atomic_" + name + suffix, space::flat);
  add("ds_" + shared_name + "_" + type, space::shared);
  add("ds_" + shared_name + "_rtn_" + type, space::shared, returns);
}

template <class T, class Function>
void add_atomic(const operation_list& list, const char* name, const char* shared_name, char type,
                Function /*function*/) {
  using bits = bits_of<T>;
  constexpr bool is_comparison = std::is_invocable_v<Function, T, T, T>;
  const auto run = [](wave& w, const instruction& in) {
    run_atomic<bits>(w, in, [](bits old, bits data, [[maybe_unused]] bits expected) {
      if constexpr (is_comparison) {
        return Function{}(old, data, expected);
      } else {
        return to_bits<T>(Function{}(from_bits<T>(old), from_bits<T>(data)));
      }
    });
  };
  add_spellings(list, name, shared_name, type + std::to_string(sizeof(T) * 8),
                {run, is_comparison ? u32{compares} : 0});
}

template <class T, class Real>
void add_atomics_of(const operation_list& list) {
  using signed_type = std::make_signed_t<T>;
  add_atomic<T>(list, "swap", "wrxchg", 'b', [](T /*old*/, T data) { return data; });
  add_atomic<T>(list, "cmpswap", "cmpst", 'b', [](T old, T data, T expected) { return old == expected ? data : old; });
  add_atomic<T>(list, "and", "and", 'b', [](T old, T data) { return old & data; });
  add_atomic<T>(list, "or", "or", 'b', [](T old, T data) { return old | data; });
  add_atomic<T>(list, "xor", "xor", 'b', [](T old, T data) { return old ^ data; });
  add_atomic<T>(list, "add", "add", 'u', [](T old, T data) { return old + data; });
  add_atomic<T>(list, "sub", "sub", 'u', [](T old, T data) { return old - data; });
  add_atomic<T>(list, "inc", "inc", 'u', [](T old, T data) { return old >= data ? 0 : old + 1; });
  add_atomic<T>(list, "dec", "dec", 'u', [](T old, T data) { return old == 0 || old > data ? data : old - 1; });
  add_atomic<T>(list, "umin", "min", 'u', [](T old, T data) { return std::min(old, data); });
  add_atomic<T>(list, "umax", "max", 'u', [](T old, T data) { return std::max(old, data); });
  add_atomic<signed_type>(list, "smin", "min", 'i',
                          [](signed_type old, signed_type data) { return std::min(old, data); });
  add_atomic<signed_type>(list, "smax", "max", 'i',
                          [](signed_type old, signed_type data) { return std::max(old, data); });
  add_atomic<Real>(list, "add", "add", 'f', [](Real old, Real data) { return old + data; });
  add_atomic<Real>(list, "min", "min", 'f', [](Real old, Real data) { return std::fmin(old, data); });
  add_atomic<Real>(list, "max", "max", 'f', [](Real old, Real data) { return std::fmax(old, data); });
}

}  // namespace

void add_atomics(const operation_list& list) {
  add_atomics_of<u32, float>(list);
  add_atomics_of<u64, double>(list);
}

}  // namespace gfx90a
