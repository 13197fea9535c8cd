#include <algorithm>
#include <utility>

#include "gfx90a/dispatch.hpp"
#include "kernel_runner.hpp"
#include "kernels.hpp"
#include "sanitizer.hpp"

namespace standin {

const std::vector<access>& kernel_runner::run(const hsa_kernel_dispatch_packet_t& next, u64 id,
                                              const std::string& name) {
  name_ = name;
  accesses_.clear();
  const bool is_programs = !is_runtime_kernel(name);
  if (is_programs && fails(rig::fault::queue_error)) throw queue_error{queue_error::trap};
  if (is_programs && fails(rig::fault::memory_fault)) throw page_fault{0xBAD000};
  if (const rig::twin twin = find_twin(name)) {
    run_twin(next, twin);
  } else if (!is_programs || !settings::get().skips_kernels) {
    run_code(next, id);
  }
  return accesses_;
}

void kernel_runner::run_twin(const hsa_kernel_dispatch_packet_t& next, rig::twin twin) {
  kernarg = reinterpret_cast<u64>(next.kernarg_address);
  grid = {next.grid_size_x, next.grid_size_y, next.grid_size_z};
  workgroup = {next.workgroup_size_x, next.workgroup_size_y, next.workgroup_size_z};
  group_segment_size = next.group_segment_size;
  pauses_ = 0;
  twin(*this);
}

void kernel_runner::run_code(const hsa_kernel_dispatch_packet_t& next, u64 id) {
  gfx90a::platform& outside = *this;
  if (!waves_) waves_ = std::make_unique<gfx90a::scheduler>(outside, settings::get().seed);
  const auto explain = [this](const auto&... why) {
    warn("the kernel '", name_, "' stopped at '", waves_->last_instruction(), "': ", why...);
  };
  try {
    report(waves_->run({outside, next, ring_.address(), id}), next);
    acquire_last_read();
  } catch (const gfx90a::refusal& reason) {
    explain(reason.what());
    throw queue_error{queue_error::bad_code};
  } catch (const gfx90a::trap& reason) {
    explain(reason.what());
    throw queue_error{queue_error::trap};
  } catch (const page_fault& fault) {
    explain("the GPU has nothing at ", hex{fault.address});
    throw;
  }
}

void kernel_runner::report(const gfx90a::footprint& touched, const hsa_kernel_dispatch_packet_t& next) {
  // The ring checks the arguments. The size of those of ROCr's own kernels is not known.
  const access arguments{.address = reinterpret_cast<u64>(next.kernarg_address),
                         .size = std::max(kernarg_size(hardware_, next.kernel_object), 256U)};
  fence_check& fences = hardware_.shared.fences;
  // The footprint is partial, and the check must not blame the host for what the kernel changed.
  if (touched.changed_host || touched.fenced_itself) fences.acquire(hardware_.gpu);
  for (const bool writes : {false, true}) {
    for (const auto& [address, size] : writes ? touched.written : touched.read) {
      if (!writes && arguments.overlaps({.address = address, .size = size})) continue;
      try {
        note(hardware_.reach(address, size, writes));
      } catch (const page_fault&) {  // NOLINT(bugprone-empty-catch): it runs on into the next buffer, or is freed
      }
    }
  }
  if (touched.fenced_itself) fences.release(hardware_.gpu);
}

void kernel_runner::note(const access& range) {
  hardware_.shared.fences.kernel_uses(hardware_.gpu, hardware_.queue.queue_id, range, name_);
  accesses_.push_back(range);
}

void* kernel_runner::reach(u64 address, std::size_t size, rig::use how) {
  if (size == 0) return nullptr;
  const access range = hardware_.reach(address, size, how == rig::use::write);
  if (how != rig::use::atomic) note(range);
  return range.data;
}

void* kernel_runner::translate(u64 address) try {
  return hardware_.reach(address, 1, false).data;
} catch (const page_fault&) {
  return nullptr;
}

void kernel_runner::pause() {
  ring_.look_ahead();
  hardware_.pause(pauses_++);
}

gfx90a::mapped kernel_runner::map(u64 address, u64 size) {
  std::shared_ptr<pages> owner;
  const address_space::view found = hardware_.shared.memory.translate(hardware_.gpu, address, size, &owner);
  return {.data = found.data, .owner = std::move(owner), .of_host = found.is_of_host()};
}

void kernel_runner::poll() {
  ring_.look_ahead();
  hardware_.stop_if_asked();
}

void kernel_runner::synchronize(u64 address, bool writes) {
  acquire_last_read();
  if (writes) tell_sanitizer(__tsan_release, address);
  last_read_ = address;
}

void kernel_runner::acquire_last_read() {
  if (last_read_ != 0) tell_sanitizer(__tsan_acquire, std::exchange(last_read_, 0));
}

void kernel_runner::interrupt(u32 event) { hardware_.shared.events.set(event); }

}  // namespace standin
