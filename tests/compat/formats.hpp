#pragma once

#include <fstream>
#include <iterator>

#include "common.hpp"

namespace compat {

/// The host, as the machine on which the samples were made.
struct sample_backend : host {
  struct context : host::context {
    using base = host::context;
    using base::base;
    static std::string uuid() { return "sample"; }
  };
};

inline std::vector<std::byte> sample(const std::string& name) {
  std::ifstream file{HAWSER_SAMPLES "/" + name, std::ios::binary};
  const std::vector<char> text{std::istreambuf_iterator<char>{file}, {}};
  REQUIRE(!text.empty());
  const auto bytes = std::as_bytes(std::span{text});
  return {bytes.begin(), bytes.end()};
}

}  // namespace compat
