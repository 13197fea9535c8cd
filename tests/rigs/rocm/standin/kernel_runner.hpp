#pragma once

#include <hsa/hsa.h>

#include <memory>
#include <string>
#include <vector>

#include "access.hpp"
#include "engine.hpp"
#include "gfx90a/platform.hpp"
#include "gfx90a/scheduler.hpp"
#include "ring_reader.hpp"

namespace standin {

/// Runs one queue's kernels, as machine code or by their twins, and tells the fence check what they touch.
class kernel_runner final : rig::launch, gfx90a::platform {
 public:
  kernel_runner(const engine& hardware, ring_reader& ring) : hardware_{hardware}, ring_{ring} {}

  /// Returns what the kernel touched. Throws `queue_error`, `page_fault` or `stopped`.
  [[nodiscard]] const std::vector<access>& run(const hsa_kernel_dispatch_packet_t& next, u64 id,
                                               const std::string& name);

 private:
  void run_twin(const hsa_kernel_dispatch_packet_t& next, rig::twin twin);
  void run_code(const hsa_kernel_dispatch_packet_t& next, u64 id);
  void report(const gfx90a::footprint& touched, const hsa_kernel_dispatch_packet_t& next);
  void note(const access& range);
  void acquire_last_read();

  // For a twin.
  void* reach(u64 address, std::size_t size, rig::use how) override;
  void* translate(u64 address) override;
  void pause() override;

  // For machine code.
  gfx90a::mapped map(u64 address, u64 size) override;
  void poll() override;
  void synchronize(u64 address, bool writes) override;
  void interrupt(u32 event) override;
  u64 clock() override { return gpu_clock(); }

  const engine& hardware_;
  ring_reader& ring_;
  std::unique_ptr<gfx90a::scheduler> waves_;  ///< Made for the first kernel that needs it.

  // Of the kernel that is running.
  std::string name_;
  std::vector<access> accesses_;
  unsigned pauses_ = 0;
  u64 last_read_ = 0;  ///< The address of the latest atomic access, until the sanitizer is told that it acquired.
};

}  // namespace standin
