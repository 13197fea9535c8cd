#pragma once

#include <cstddef>

#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/shadow.hpp>
#include <hawser/memory/row_layout.hpp>

namespace hawser::detail::checked {

/// A command's use of a buffer or a view. `memory` is null if that is another backend's or has no allocation.
struct operand {
  /// Calls `visit(byte_range)` for the parts of the allocation that it covers.
  template <class Visit>
  void for_each_part(Visit visit) const {
    if (!rows.has_gaps()) return visit(range);
    for (std::size_t row = 0; row < rows.count_rows(); ++row)
      visit(byte_range{range.offset + rows.offset_of(row), rows.row_bytes});
  }

  /// Locked. `bytes` are counted from `start` bytes into the allocation.
  void report(const wording& what, byte_range bytes, std::ptrdiff_t start) const {
    memory->log().note({what, memory->buffer_at(range.offset), bytes, {}, made, start});
    memory->log().flush();
  }

  shadow* memory = nullptr;
  byte_range range;
  row_layout rows;
  std::size_t element = 0;  ///< The size of one if a kernel has the operand, and else 0.
  access_mode mode = access_mode::read;
  call_site from;
  access made{};                 ///< Once the command has started.
  std::byte* pointer = nullptr;  ///< Into the kernel's copy, once that is made.
};

}  // namespace hawser::detail::checked
