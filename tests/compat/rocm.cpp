// HAWSER_TEST_KERNELS names a folder whose bundle.co has the kernel of examples/hsa_launch.hip.

#include <cstdlib>

#include <hawser/aql.hpp>
#include <hawser/backend/hip.hpp>
#include <hawser/backend/hsa.hpp>
#include <hawser/backend/hsa_tool.hpp>
#include <hawser/backend/hsa_tracer.hpp>

#include "gpu.hpp"

namespace compat {
namespace {

TEST_CASE("HIP") { use_gpu<hip_backend, hip_pinner>(kDLROCM); }
TEST_CASE("HSA") { use_gpu<hsa_backend, hsa_pinner>(kDLROCM); }

TEST_CASE("code objects and shared counting signals") {
  const char* const folder = std::getenv("HAWSER_TEST_KERNELS");  // NOLINT(concurrency-mt-unsafe)
  const device<hsa_backend> dev;
  const hsa::code_object code{dev, std::string{folder != nullptr ? folder : "."} + "/bundle.co"};
  const hsa::kernel scale = code.kernel("scale");
  CHECK(
      (std::ranges::count(code.kernel_names(), scale.name()) == 1 && code.native().handle != 0 && scale.native() != 0));
  CHECK((scale.max_threads() >= 64 && scale.kernarg_size() >= 16 &&
         scale.group_segment_size() + scale.private_segment_size() == 0));
  const auto values = allocate<float>(dev, 64, cached);
  queue q{dev};
  q.fill(values, 1.5F);
  q.launch(grid{1, 64}, scale, inout(values), 2.0F, 64U).wait();
  CHECK(values.read()[63] == 3.0F);

  const aql::counting_signal count{dev, 5, shareable};
  CHECK(attach_counting_signal(dev, share(count)) == count);
}

TEST_CASE("tools") {
  HsaApiTable foreign{};
  const hsa::tool_options options{
      .make_handlers = [](hsa_agent_t /*gpu*/, const hsa_queue_t* /*queue*/) { return std::vector<aql::handler>{}; },
      .on_error = nullptr};
  CHECK(code_of([&] { hsa::intercept_queues(foreign, options); }) == errc::not_supported);
  CHECK(code_of([&] { hsa::trace_dispatches(foreign); }) == errc::not_supported);
}

}  // namespace
}  // namespace compat
