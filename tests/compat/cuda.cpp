#include <hawser/backend/cuda.hpp>
#include <hawser/backend/cupti_source.hpp>
#include <hawser/monitor.hpp>

#include "gpu.hpp"

namespace compat {
namespace {

static_assert(std::same_as<default_backend, cuda_backend>, "this file is built with -DHAWSER_BACKEND=cuda");
#ifndef HAWSER_BACKEND
#error "the macro is defined after the headers"
#endif

TEST_CASE("CUDA") {
  use_gpu<cuda_backend, cuda_pinner>(kDLCUDA);
  const monitor<cupti_source> m;
  CHECK((m.sources().at(0).name == "cupti" && !cupti_source::native().empty()));
}

}  // namespace
}  // namespace compat
