#pragma once

// The table of mnemonics, which each family of instructions adds to.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "instruction.hpp"
#include "operands.hpp"
#include "wave.hpp"

namespace gfx90a {

using operation_table = std::map<std::string, operation>;

/// Fills a table. Names lack the suffix of the encoding. One that saturates integers ends in " clamp".
class operation_list {
 public:
  explicit operation_list(operation_table& table) : table_{&table} {}

  /// A list that puts `type` in the place of each name's `%`, and gives each operation these traits too.
  [[nodiscard]] operation_list of(std::string_view type, u32 traits = 0) const;

  void add(std::string_view name, operation does) const;

 private:
  operation_table* table_;
  std::string_view type_;
  u32 traits_ = 0;
};

void add_atomics(const operation_list& list);
void add_comparisons(const operation_list& list);
void add_control(const operation_list& list);
void add_cross_lane(const operation_list& list);
void add_integers(const operation_list& list);
void add_loads_and_stores(const operation_list& list);
void add_reals(const operation_list& list);
void add_scalars(const operation_list& list);

/// Null if it is not modelled. Thread-safe.
[[nodiscard]] const operation* find_operation(const std::string& name);

template <class Function, class Signature = decltype(&Function::operator())>
struct lane_function;

template <class Function, class Result, class... Sources>
struct lane_function<Function, Result (Function::*)(Sources...) const> {
  static constexpr u32 traits = operation::lane_wise | (std::is_floating_point_v<Result> ? operation::clamps : 0);

  static void run(wave& w, const instruction& in) {
    [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      apply(w, in, read<Sources>(w, in, Place)...);
    }(std::index_sequence_for<Sources...>{});
  }

  static void apply(wave& w, const instruction& in, const lanes<bits_of<Sources>>&... sources) {
    lanes<bits_of<Result>> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (u32 lane = 0; lane < wave_size; ++lane)
      results[lane] = to_bits(Function{}(from_bits<Sources>(sources[lane])...));
    write(w, in, results, format_of<Result>());
  }
};

/// An operation that calls a lambda for each lane. Its parameters' types say how the sources are read.
template <class Function>
[[nodiscard]] constexpr operation per_lane(Function /*function*/) {
  return {.run = lane_function<Function>::run, .traits = lane_function<Function>::traits};
}

}  // namespace gfx90a
