#include <sys/ioctl.h>

#include <cerrno>
#include <chrono>
#include <span>

#include "driver.hpp"
#include "gfx90a/disassembler.hpp"

namespace standin {
namespace {

/// Requests that Debian's header lacks. Those from 0x80 belong to AMD's out-of-tree driver.
enum extra_request : std::uint8_t { dma_buf_export = 0x24, ipc_import = 0x80, ipc_export = 0x81, debug_trap = 0x82 };

// An offset for `mmap` is only a cookie: a buffer's handle or, with the top flag, a GPU's doorbells.
constexpr unsigned cookie_shift = 20;
constexpr unsigned doorbell_shift = 46;  // ROCm 5.2 drops the lower half
constexpr u64 doorbell_flag = u64{1} << 62;

constexpr u32 doorbell_count = 1024;

/// As on a real GPU, with room for the runtimes' own.
constexpr std::size_t most_queues = 256;

/// Converts to whichever struct the callee takes.
struct any_args {
  template <class T>
  operator T&() const {
    return *static_cast<T*>(pointer);
  }

  void* pointer;
};

/// The oldest that exports dma-bufs. Later ones bring event ages and a debugger, which are not modelled.
int get_version(kfd_ioctl_get_version_args& args) {
  args = {.major_version = 1, .minor_version = 12};
  return 0;
}

int get_clocks(kfd_ioctl_get_clock_counters_args& args) {
  args.gpu_clock_counter = gpu_clock();
  args.cpu_clock_counter = args.system_clock_counter = system_clock_ns();
  args.system_clock_freq = 1'000'000'000;
  return 0;
}

int get_apertures(kfd_ioctl_get_process_apertures_new_args& args) {
  const u32 room = args.num_of_nodes;
  args.num_of_nodes = settings::get().gpus;
  for (u32 gpu = 0; gpu < std::min(room, args.num_of_nodes); ++gpu) {
    pointer_at<kfd_process_device_apertures>(args.kfd_process_device_apertures_ptr)[gpu] = {
        .lds_base = u64{1} << 48,
        .lds_limit = (u64{1} << 48) | 0xFFFF'FFFF,
        .scratch_base = u64{2} << 48,
        .scratch_limit = (u64{2} << 48) | 0xFFFF'FFFF,
        .gpuvm_base = 0x10000,
        .gpuvm_limit = (u64{1} << 47) - 1,
        .gpu_id = first_gpu_id + gpu,
        .pad = 0};
  }
  return 0;
}

int set_xnack(kfd_ioctl_set_xnack_mode_args& args) {
  if (args.xnack_enabled > 0) return EPERM;
  args.xnack_enabled = 0;
  return 0;
}

int get_available(const address_space& memory, kfd_ioctl_get_available_memory_args& args) {
  args.available = memory.free_vram(args.gpu_id);
  return 0;
}

int describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& args) {
  const std::shared_ptr<pages> source = pages::from_dma_buf(static_cast<int>(args.dmabuf_fd));
  if (!source) return EINVAL;
  args.size = source->size;
  args.metadata_size = 0;
  args.gpu_id = source->gpu_id;
  args.flags = source->flags;
  return 0;
}

}  // namespace

struct driver::ipc_export_args {
  u64 handle;
  pages::token token;
  u32 gpu_id, flags;
};

struct driver::ipc_import_args {
  u64 handle, address, mmap_offset;
  pages::token token;
  u32 gpu_id, flags;
};

struct driver::dma_buf_export_args {
  u64 handle;
  u32 flags;
  int fd;
};

driver::driver() {
  for (u32 gpu = 0; gpu < settings::get().gpus; ++gpu) {
    doorbells_[gpu] = pages::make(doorbell_count * sizeof(u64), first_gpu_id + gpu, KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL);
  }
}

int driver::ioctl(unsigned long request, void* arguments) {
  const any_args args{arguments};
  const auto id = [arguments] { return *static_cast<const u32*>(arguments); };
  // The number alone decides, since the size bits change as the structs grow.
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION): return get_version(args);
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): return get_clocks(args);
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): return get_apertures(args);
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): return set_xnack(args);

    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): return get_available(machine_.memory, args);
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): return allocate(args);
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU): return free(args);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU): return set_mapped(args, true);
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): return set_mapped(args, false);  // the layouts are equal
    case ipc_export: return export_ipc(args);
    case ipc_import: return import_ipc(args);
    case dma_buf_export: return export_dma_buf(args);
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO): return describe_dma_buf(args);
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF): return import_dma_buf(args);

    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): return machine_.events.create(args);
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT): return machine_.events.destroy(id());
    case _IOC_NR(AMDKFD_IOC_SET_EVENT): return machine_.events.set(id());
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT): return machine_.events.reset(id());
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): return machine_.events.wait(args);

    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): return create_queue(args);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): return destroy_queue(id());

    // These have no effect on the model.
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG): return 0;

    // The runtimes only probe for these.
    case _IOC_NR(AMDKFD_IOC_SVM):
    case debug_trap: return EINVAL;
    default: warn("ioctl ", hex{_IOC_NR(request)}, " is not modelled"); return EINVAL;
  }
}

std::shared_ptr<pages> driver::pages_at(u64 offset) const {
  if ((offset & doorbell_flag) != 0) return doorbells_.at((offset & ~doorbell_flag) >> doorbell_shift);
  const std::optional<buffer> found = machine_.memory.find(offset >> cookie_shift);
  return found ? found->backing : nullptr;
}

int driver::allocate(kfd_ioctl_alloc_memory_of_gpu_args& args) {
  buffer made{.address = args.va_addr, .size = args.size, .gpu_id = args.gpu_id, .flags = args.flags, .backing = {}};
  if (fails(rig::fault::allocation)) return ENOMEM;
  if (made.is_vram() && made.size > machine_.memory.free_vram(made.gpu_id)) return ENOMEM;
  if ((args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0) {
    made.data = pointer_at<std::byte>(args.mmap_offset);
  } else {
    const bool is_doorbell = (args.flags & KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL) != 0;
    made.backing =
        is_doorbell ? doorbells_.at(args.gpu_id - first_gpu_id) : pages::make(made.size, made.gpu_id, made.flags);
    if (!made.backing) return ENOMEM;
    made.data = made.backing->data;
  }
  trace("allocate ", made.size, " bytes at ", hex{made.address}, " with flags ", hex{made.flags});
  args.handle = machine_.memory.add(std::move(made));
  args.mmap_offset = args.handle << cookie_shift;
  return 0;
}

int driver::free(const kfd_ioctl_free_memory_of_gpu_args& args) { return remove(args.handle) ? 0 : EINVAL; }

bool driver::remove(u64 handle) {
  const std::optional<buffer> found = machine_.memory.find(handle);
  if (!found) return false;
  machine_.fences.forget({.address = found->address, .size = found->size});
  return machine_.memory.remove(handle);
}

int driver::set_mapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped) {
  const std::span gpu_ids{pointer_at<const u32>(args.device_ids_array_ptr), args.n_devices};
  for (; args.n_success < gpu_ids.size(); ++args.n_success) {
    if (!machine_.memory.set_mapped(args.handle, gpu_ids[args.n_success] - first_gpu_id, mapped)) return EINVAL;
  }
  return 0;
}

int driver::export_ipc(ipc_export_args& args) const {
  const std::shared_ptr<pages> source = pages_at(args.handle << cookie_shift);
  if (!source) return EINVAL;
  args.token = source->make_token(args.flags);
  return 0;
}

int driver::import_ipc(ipc_import_args& args) {
  const std::shared_ptr<pages> source = pages::from_token(args.token);
  if (!source) return EINVAL;
  args.handle = add_import(args.address, source);
  args.mmap_offset = args.handle << cookie_shift;
  args.flags = args.token[3];
  return 0;
}

int driver::export_dma_buf(dma_buf_export_args& args) const {
  const std::shared_ptr<pages> source = pages_at(args.handle << cookie_shift);
  if (!source) return EINVAL;
  args.fd = source->make_dma_buf();
  return args.fd >= 0 ? 0 : EMFILE;
}

int driver::import_dma_buf(kfd_ioctl_import_dmabuf_args& args) {
  const std::shared_ptr<pages> source = pages::from_dma_buf(static_cast<int>(args.dmabuf_fd));
  if (!source) return EINVAL;
  args.handle = add_import(args.va_addr, source);
  return 0;
}

u64 driver::add_import(u64 address, const std::shared_ptr<pages>& source) {
  return machine_.memory.add({address, source->size, source->gpu_id, source->flags, source->data, source});
}

u64 driver::map_import(u64 address, const std::shared_ptr<pages>& source) {
  const u64 handle = add_import(address, source);
  machine_.memory.set_mapped(handle, source->gpu_id - first_gpu_id, true);
  return handle;
}

int driver::create_queue(kfd_ioctl_create_queue_args& args) {
  if (args.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE) return EINVAL;  // a ring of raw PM4
  try {
    gfx90a::load_disassembler();
  } catch (const std::runtime_error& reason) {
    warn("no kernel can run: ", reason.what());
    return ENOSYS;
  }
  const std::lock_guard lock{queues_mutex_};
  if (fails(rig::fault::queue_creation) || queues_.size() == most_queues) return ENOMEM;

  // Ids go round, so that a late ring for an inactivated queue does not land on its successor.
  do {
    last_queue_ = (last_queue_ + 1) % doorbell_count;
  } while (queues_.contains(last_queue_));
  const u32 gpu = args.gpu_id - first_gpu_id;
  args.queue_id = last_queue_;
  args.doorbell_offset = doorbell_flag | (u64{gpu} << doorbell_shift) | (args.queue_id * sizeof(u64));
  u64& doorbell = reinterpret_cast<u64*>(doorbells_.at(gpu)->data)[args.queue_id];
  doorbell = engine::silent;

  queues_[args.queue_id] = std::jthread{[this, gpu, args, &doorbell](std::stop_token stop) {
    const engine hardware{.shared = machine_, .gpu = gpu, .queue = args, .doorbell = doorbell, .stop = std::move(stop)};
    try {
      (args.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? run_aql : run_sdma)(hardware);
    } catch (const page_fault& fault) {
      machine_.halted[gpu] = true;
      machine_.events.report_fault(args.gpu_id, fault.address);
    } catch (const stopped&) {
      trace("queue ", args.queue_id, " has stopped");
    }
    // To a sanitizer, a thread that has ended and is never joined is a leak.
    while (!hardware.stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }};
  return 0;
}

int driver::destroy_queue(u32 id) {
  const std::lock_guard lock{queues_mutex_};
  return queues_.erase(id) != 0 ? 0 : EINVAL;  // stops and joins the engine
}

}  // namespace standin
