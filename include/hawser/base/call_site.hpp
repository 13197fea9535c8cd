#pragma once

#include <source_location>
#include <string>

#include <hawser/base/detail/text.hpp>

namespace hawser {

/// A call in the program.
struct call_site {
  const char* call = nullptr;  ///< The function's name, in static storage.
  std::source_location where;  ///< The line of the program that made the call.
  bool has_gaps = false;       ///< It is on a view, and so uses only parts of its range of bytes.
};

namespace detail {

[[nodiscard, gnu::cold]] inline std::string line_of(std::source_location where) {
  return join({where.file_name(), ":", where.line()});
}

/// As in "read at app.cpp:12", or the name alone if the line is not known.
[[nodiscard, gnu::cold]] inline std::string text_of(const call_site& site) {
  if (site.where.line() == 0) return site.call;
  return join({site.call, " at ", line_of(site.where)});
}

}  // namespace detail

}  // namespace hawser
