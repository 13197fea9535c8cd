// Prints the backends, devices and sources of measurements that this machine has.
//
//   g++ -std=c++20 -Iinclude examples/info.cpp -o info
//
// For those that need a library, add: -DWITH_HSA -lhsa-runtime64, -DWITH_HIP -lamdhip64, -DWITH_CUDA -lcudart -lcupti,
// or -DWITH_PAPI -lpapi.

#include <exception>
#include <iostream>
#include <utility>

#include <hawser/backend/dma_heap.hpp>
#include <hawser/backend/dpu.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/backend/u_dma_buf.hpp>
#include <hawser/monitor.hpp>
#include <hawser/monitor/hsa_source.hpp>
#include <hawser/monitor/perf_source.hpp>
#ifdef WITH_HSA
#include <hawser/backend/hsa.hpp>
#endif
#ifdef WITH_HIP
#include <hawser/backend/hip.hpp>
#endif
#ifdef WITH_CUDA
#include <hawser/backend/cupti_source.hpp>
#endif
#ifdef WITH_PAPI
#include <hawser/monitor/papi_source.hpp>
#endif

namespace {

template <hawser::device_backend B>
void print_devices() try {
  const hawser::device<B> first;  // if there is none, this says why
  int ordinal = 0;
  for (const hawser::device_info& each : hawser::list_devices<B>()) {
    std::cout << "  " << B::name << ' ' << ordinal++ << ": " << each.name << ", " << each.short_uuid() << " ("
              << each.uuid << ")\n";
  }
} catch (const hawser::error& refusal) {
  std::cout << "  " << B::name << ": none; " << refusal.what() << '\n';
}

template <hawser::monitor_source Source>
void print_source(const char* gives, Source source) {
  const hawser::monitor trial{{}, std::move(source)};
  const hawser::source_status& status = trial.sources().front();
  std::cout << "  " << status.name << ", for " << gives << ": " << (status.in_use ? "works" : "no; " + status.reason)
            << '\n';
}

}  // namespace

int main() try {
  std::cout << "Devices\n";
  print_devices<hawser::host_backend>();
#ifdef WITH_HSA
  print_devices<hawser::hsa_backend>();
#endif
#ifdef WITH_HIP
  print_devices<hawser::hip_backend>();
#endif
#ifdef WITH_CUDA
  print_devices<hawser::cuda_backend>();
#endif
  print_devices<hawser::dma_heap_backend>();
  print_devices<hawser::dpu_backend>();
  print_devices<hawser::u_dma_buf_backend>();

  std::cout << "Sources\n";
  print_source("cycles and instructions", hawser::perf_source{});
  print_source("CPU time", hawser::perf_source{{hawser::counter::task_clock}});
#ifdef WITH_PAPI
  print_source("cycles and instructions", hawser::papi_source{});
  print_source("CPU time", hawser::papi_source{{hawser::counter::task_clock}});
#endif
  print_source("ROCm's kernels", hawser::hsa_source{});
#ifdef WITH_CUDA
  print_source("CUDA's kernels and copies", hawser::cupti_source{});
#endif
} catch (const std::exception& failure) {
  std::cerr << "info: " << failure.what() << '\n';
  return 1;
}
