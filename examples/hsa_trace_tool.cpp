// The tool library through which a monitor's `hsa_source` sees the kernels of any ROCm code in its process.
//
//   g++ -std=c++20 -O2 -Iinclude -shared -fPIC examples/hsa_trace_tool.cpp -lhsa-runtime64 -o libhsa_trace_tool.so
//   HSA_TOOLS_LIB=$PWD/libhsa_trace_tool.so ./program

#include <cstdint>
#include <cstdio>
#include <exception>

#include <hawser/backend/hsa_tracer.hpp>

/// The runtime calls it while it starts. If it returns false, the program runs without the tool.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" bool OnLoad(HsaApiTable* table, std::uint64_t /*version*/, std::uint64_t /*failed_count*/,
                       const char* const* /*failed_names*/) try {
  hawser::hsa::trace_dispatches(*table);
  return true;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return false;
}
