#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <hawser/backend/host/launch.hpp>
#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/vectorize.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/queue/kernel.hpp>

namespace hawser::detail::host {

inline constexpr std::size_t reduction_block = 256;

/// Combines `Count` terms as a balanced tree of neighbours, which vectorises without swapping any two operands.
template <std::size_t Count, class T, class Op, class Term>
T combine_tree(const Op& op, const Term& term) {
  if constexpr (Count == 1) {
    return term(0);
  } else {
    std::array<T, Count> level;  // NOLINT(*-member-init): filled next
    for_each_independent(0, Count, [&](std::size_t i) { level[i] = term(i); });
    return combine_tree<Count / 2, T>(op, [&](std::size_t i) { return op(level[2 * i], level[(2 * i) + 1]); });
  }
}

/// Combines `count` terms, a whole number of blocks, in running totals that fill four vector registers. That never
/// stops loading, but it takes the terms out of order. `block_at(n)(i)` is term n + i.
template <class T, class Op, class Blocks>
T combine_lanes(std::size_t count, const Op& op, const Blocks& block_at) {
  constexpr std::size_t lanes = 128 / sizeof(T);
  std::array<T, lanes> totals{};
  for (std::size_t done = 0; done != count; done += reduction_block) {
    const auto term = block_at(done);
    if (done == 0) for_each_independent(0, lanes, [&](std::size_t i) { totals[i] = term(i); });
    for (std::size_t first = done == 0 ? lanes : 0; first != reduction_block; first += lanes) {
      for_each_independent(0, lanes, [&](std::size_t i) { totals[i] = op(totals[i], term(first + i)); });
    }
  }
  return combine_tree<lanes, T>(op, [&](std::size_t i) { return totals[i]; });
}

/// The terms are grouped by their number alone, never by rows, threads or timing. So the result is the same on every
/// run, and for every shape of range.
template <std::size_t Rank, class T, class Op, class Kernel>
struct reduce_task {
  void operator()(team& threads) const {
    if constexpr (most_pieces == 1) {
      run_on_the_heap();
    } else {
      run_in_pieces(threads);
    }
  }

  /// For a `T` so large that copies of it could fill the stack.
  void run_on_the_heap() const {
    const auto total = std::make_unique<T>(init);
    if (space.size() != 0) {
      space.for_each_row(0, space.size(), [&](std::size_t x, std::size_t last, auto... yz) {
        for (; x < last; ++x) std::construct_at(total.get(), apply(*total, static_cast<T>(kernel(x, yz...))));
      });
    }
    std::construct_at(result, *total);
  }

  void run_in_pieces(team& threads) const {
    const std::size_t count = space.size();
    const std::size_t piece = piece_size(count);
    const std::size_t pieces = divide_up(count, piece);
    std::array<partial, most_pieces> partials;
    const auto loop = [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        std::construct_at(&partials[i].value, combine(i * piece, (i * piece) + std::min(piece, count - (i * piece))));
      }
    };
    constexpr bool wide =
        takes_wide_vectors<decltype(kernel.function)> && (takes_wide_vectors<Op> || is_standard_op<Op>);
    const auto body = [&loop](std::size_t first, std::size_t last) { run_vectorized<wide>(loop, first, last); };
    if (count >= team::always_shared) {
      threads.share(pieces, body);
    } else {
      threads.run(pieces, body, piece);
    }
    std::construct_at(result, init);
    for (std::size_t i = 0; i < pieces; ++i) std::construct_at(result, apply(*result, partials[i].value));
  }

  index_space<Rank> space;
  T* result;
  T init;
  [[no_unique_address]] Op op;
  Kernel kernel;

  /// Room for a `T`, which may have no default constructor.
  union partial {
    partial() noexcept {}  // NOLINT(modernize-use-equals-default): a defaulted one could be deleted
    T value;
  };

  static constexpr std::size_t most_pieces = std::clamp<std::size_t>((std::size_t{64} << 10) / sizeof(T), 1, 256);

  /// Few terms make many small pieces, since each may be slow; many make pieces of whole blocks.
  static std::size_t piece_size(std::size_t count) noexcept {
    constexpr std::size_t few = 4 * reduction_block;
    constexpr std::size_t pieces_of_few = std::min<std::size_t>(most_pieces, 16);
    if (count <= few) return std::max<std::size_t>(divide_up(count, pieces_of_few), 1);
    return round_up(divide_up(count, most_pieces), reduction_block);
  }

  [[nodiscard]] T apply(const T& left, const T& right) const { return static_cast<T>(op(left, right)); }

  /// Combines the terms [begin, end), of which there is at least one.
  [[nodiscard]] T combine(std::size_t begin, std::size_t end) const {
    loop_local<Kernel> local = kernel;
    T total = init;  // a placeholder: `init` counts once, and not here
    bool first = true;
    const auto add = [&](const T& next) {
      std::construct_at(&total, std::exchange(first, false) ? next : apply(total, next));
    };
    if constexpr (std::is_arithmetic_v<T>) {
      std::array<T, Rank == 1 ? 1 : reduction_block> staged;  // NOLINT(*-member-init): filled before it is read
      const auto block_at = [&](std::size_t done) { return block_of(local, begin + done, staged.data()); };
      const auto both = [this](const T& left, const T& right) { return apply(left, right); };
      const std::size_t count = (end - begin) / reduction_block * reduction_block;
      if constexpr (commutative<Op>) {
        if (count != 0) add(combine_lanes<T>(count, both, block_at));
      } else {
        for (std::size_t done = 0; done != count; done += reduction_block)
          add(combine_tree<reduction_block, T>(both, block_at(done)));
      }
      begin += count;
    }
    space.for_each_row(begin, end, [&](std::size_t x, std::size_t last, auto... yz) {
      for (; x < last; ++x) add(static_cast<T>(local(x, yz...)));
    });
    return total;
  }

  /// Returns a function that gives the terms of the block from `begin`. Those of several rows are put in `staged`.
  auto block_of(const Kernel& local, std::size_t begin, [[maybe_unused]] T* staged) const {
    if constexpr (Rank == 1) {
      return [&local, begin](std::size_t i) { return static_cast<T>(local(begin + i)); };
    } else {
      T* next = staged;
      space.for_each_row(begin, begin + reduction_block, [&](std::size_t x, std::size_t last, auto... yz) {
        for_each_independent(0, last - x, [&](std::size_t i) { next[i] = static_cast<T>(local(x + i, yz...)); });
        next += last - x;
      });
      return [staged](std::size_t i) { return staged[i]; };
    }
  }
};

}  // namespace hawser::detail::host
