// The same work as `launches.cpp` on PoCL, the OpenCL runtime for CPUs.

#define CL_TARGET_OPENCL_VERSION 200

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include <CL/cl.h>

#include "support.hpp"

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error{"OpenCL error " + std::to_string(status)};
}

cl_device_id find_pocl() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  for (cl_platform_id platform : std::span{platforms}.first(std::min<std::size_t>(count, platforms.size()))) {
    std::array<char, 256> name{};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string_view{name.data()} != "Portable Computing Language") continue;
    cl_device_id device = nullptr;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    return device;
  }
  throw std::runtime_error{"PoCL is not installed"};
}

/// Calls one of the functions that end in a pointer for their status, and owns the result.
template <class Handle, class Create, class... Args>
auto create(cl_int (*release)(Handle*), Create function, Args... args) {
  cl_int status = CL_SUCCESS;
  std::unique_ptr<Handle, cl_int (*)(Handle*)> handle{function(args..., &status), release};
  check(status);
  return handle;
}

/// An in-order queue with no events and no profiling, and a kernel whose argument is set once.
void run_on_pocl(benchmark::State& state, std::size_t batch_size) try {
  cl_device_id device = find_pocl();
  const char* source = "kernel void add_one(global ulong* counts) { ++counts[get_global_id(0)]; }";
  std::uint64_t count = 0;
  const auto context = create(clReleaseContext, clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  const auto queue = create(clReleaseCommandQueue, clCreateCommandQueueWithProperties, context.get(), device, nullptr);
  const auto program = create(clReleaseProgram, clCreateProgramWithSource, context.get(), 1U, &source, nullptr);
  check(clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr));
  const auto kernel = create(clReleaseKernel, clCreateKernel, program.get(), "add_one");
  const auto counts = create(clReleaseMemObject, clCreateBuffer, context.get(), cl_mem_flags{CL_MEM_COPY_HOST_PTR},
                             sizeof count, &count);
  cl_mem argument = counts.get();
  check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<const void*>(&argument)));

  const auto launch = [&](std::size_t times) {
    const std::size_t one = 1;
    for (std::size_t i = 0; i < times; ++i) {
      check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr));
    }
    check(clFinish(queue.get()));
  };
  launch(1);  // the first launch compiles
  while (state.KeepRunning()) launch(batch_size);
  check(clEnqueueReadBuffer(queue.get(), argument, CL_TRUE, 0, sizeof count, &count, 0, nullptr, nullptr));
  expect_all_ran(state, count - 1, batch_size);
} catch (const std::exception& failure) {
  state.SkipWithError(failure.what());
}

}  // namespace

void register_opencl() {
  contender("streamed/PoCL", [](benchmark::State& state) { run_on_pocl(state, 1000); });
  contender("round trip/PoCL", [](benchmark::State& state) { run_on_pocl(state, 1); });
}
