#pragma once

#include <string>

#include <hawser/backend/hsa.hpp>

#include "support/roles.hpp"

/// One of the builds of kernels.hip: `bundle`, `version4`, `version5` or `foreign`.
inline std::string code_path(const std::string& build = "bundle") {
  const char* const folder = environment("HAWSER_TEST_KERNELS");
  return std::string{folder != nullptr ? folder : "."} + "/" + build + ".co";
}
