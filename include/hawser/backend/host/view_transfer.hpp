#pragma once

#include <cstddef>
#include <cstring>

#include <hawser/backend/host/team.hpp>
#include <hawser/backend/host/transfer.hpp>
#include <hawser/memory/detail/row_copy.hpp>
#include <hawser/memory/detail/uncached_copy.hpp>

// Copies and fills of views. Threads share the rows of a large one.

namespace hawser::detail::host {

/// Views that span less than this together stay in the cache, where one thread is faster than several.
inline constexpr std::size_t large_view = std::size_t{8} << 20;

/// Calls `row(to_offset, from_offset)` for each row.
template <class Row>
void share_rows(team& threads, const row_copy& rows, const Row& row) {
  const auto loop = [&](std::size_t begin, std::size_t end) noexcept { rows.for_each_row(begin, end, row); };
  if (rows.to.span_bytes() + rows.from.span_bytes() >= large_view) return threads.share(rows.to.count_rows(), loop);
  loop(0, rows.to.count_rows());
}

template <std::size_t ElementSize, bool ToUncached, bool FromUncached>
struct view_copy_task {
  void operator()(team& threads) const {
    const std::size_t width = rows.to.row_bytes;
    if (rows.to.size_bytes() == 0) return;
    if constexpr (!ToUncached && !FromUncached) {
      if (rows.to.count_rows() == 1) return copy_task{from, to, width}(threads);
      if (width == ElementSize) {  // a column, where a call for each row would take most of the time
        return share_rows(threads, rows, [target = to, source = from](std::size_t i, std::size_t j) {
          std::memcpy(target + i, source + j, ElementSize);
        });
      }
    }
    share_rows(threads, rows, [target = to, source = from, width](std::size_t i, std::size_t j) {
      move_bytes<ToUncached, FromUncached>(target + i, source + j, width);
    });
  }

  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  row_copy rows;
};

/// `Fill` is the task for a buffer, and is set for the first row.
template <class Fill>
struct view_fill_task {
  void operator()(team& threads) const {
    if (rows.to.size_bytes() == 0) return;
    if (rows.to.count_rows() == 1) return first(threads);
    share_rows(threads, rows, [this](std::size_t offset, std::size_t /*same*/) {
      const std::size_t begin = offset / sizeof first.value;
      first.fill(begin, begin + first.count);
    });
  }

  Fill first;
  row_copy rows;
};

}  // namespace hawser::detail::host
