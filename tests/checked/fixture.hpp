#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "conformance/suite.hpp"

using hawser::hazard_kind;

/// Notes the line of an expression.
#define AT(line, ...) ((line) = __LINE__, __VA_ARGS__)

/// Blocks until the command has run, in a way that is no part of the program's order.
inline void let_run(const hawser::point& target) { hawser::detail::block_until_passed(view_of(target)); }

/// Its queues are manual, so that a test can leave an order out.
struct with_checks {
  using numbers = hawser::buffer<int, backend, hawser::cached_t>;

  explicit with_checks(const hawser::checked_options& options = {}) : dev{options} {}

  [[nodiscard]] std::string report() const {
    std::string all;
    for (const hawser::hazard& each : dev.hazards()) all += each.message + "\n";
    return all;
  }

  /// Checks that there is just this one hazard, between the lines `first` and `second` in either order.
  void expect_only(hazard_kind kind, hawser::byte_range range) const {
    const std::vector<hawser::hazard> found = dev.hazards();
    INFO(report());
    REQUIRE(found.size() == 1);
    CHECK(to_string(found[0].kind) == to_string(kind));
    CHECK(found[0].range.offset == range.offset);
    CHECK(found[0].range.size == range.size);
    CHECK(std::minmax({found[0].first.line(), found[0].second.line()}) == std::minmax({first, second}));
    for (const unsigned line : {first, second}) {
      if (line != 0) CHECK(found[0].message.find(".cpp:" + std::to_string(line)) != std::string::npos);
    }
  }

  hawser::device<backend> dev;
  hawser::queue<backend> q{dev, manual()};
  hawser::queue<backend> other{dev, manual()};
  numbers b = holding(dev, ints(64, 1));
  numbers result = holding(dev, ints(64));
  unsigned first = 0;
  unsigned second = 0;
};
