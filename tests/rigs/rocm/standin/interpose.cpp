// The functions of libc and libdrm through which the runtimes reach the kernel.
//
// Each is bound to its symbol by name, because libc's headers rename or inline some of them, depending on the flags.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <string>
#include <string_view>

#include "common.hpp"
#include "driver.hpp"
#include "gfx90a/scheduler.hpp"
#include "kernels.hpp"
#include "queue_types.hpp"
#include "topology.hpp"

#pragma GCC visibility push(default)

// NOLINTBEGIN(cert-dcl50-cpp, misc-use-internal-linkage): these are C's, and other libraries call them
namespace standin::exported {

int open(const char* path, int flags, ...) asm("open");
int close(int fd) asm("close");
int ioctl(int fd, unsigned long request, ...) asm("ioctl");
void* mmap(void* address, std::size_t size, int protection, int flags, int fd, off_t offset) asm("mmap");
FILE* fopen(const char* path, const char* mode) asm("fopen");
FILE* popen(const char* command, const char* mode) asm("popen");
DIR* opendir(const char* path) asm("opendir");
dirent* readdir(DIR* folder) asm("readdir");
int closedir(DIR* folder) asm("closedir");

// Replacing these is far shorter than answering the ioctls behind them. A device is its render node's descriptor.
int open_render(int minor) asm("drmOpenRender");
int initialize_device(int fd, u32* major, u32* minor, std::intptr_t* device) asm("amdgpu_device_initialize");
int deinitialize_device(std::intptr_t device) asm("amdgpu_device_deinitialize");
int fd_of_device(std::intptr_t device) asm("amdgpu_device_get_fd");
const char* marketing_name(std::intptr_t device) asm("amdgpu_get_marketing_name");
int query_gpu(std::intptr_t device, void* info) asm("amdgpu_query_gpu_info");

// These two only note a queue's type, around the runtime's own.
hsa_status_t create_queue(hsa_agent_t agent, u32 size, hsa_queue_type32_t type,
                          void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data, u32 private_bytes,
                          u32 group_bytes, hsa_queue_t** queue) asm("hsa_queue_create");
hsa_status_t destroy_queue(hsa_queue_t* queue) asm("hsa_queue_destroy");

extern const rig::controls controls asm("rocm_rig");

}  // namespace standin::exported

#pragma GCC visibility pop

namespace standin {
namespace {

enum class node : char { other, kfd, render };

std::array<std::atomic<node>, 65536> nodes{};  ///< By descriptor.
std::atomic<driver*> the_driver{nullptr};      ///< Never deleted, since the runtime calls in during exit.
pid_t driver_owner = 0;

/// The topology's folder of nodes, which is the only one that is listed. Its address serves as the `DIR`.
thread_local struct {
  u32 next;
  dirent entry;
} node_listing{};

/// libc's own. A sanitizer calls some of these before it can run a guard for a static variable.
template <auto Function>
auto real(const char* name) {
  static constinit std::atomic<void*> found{nullptr};
  if (found == nullptr) found = ::dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Function)>(found.load());
}

/// The runtime's own. It may have been loaded with local symbols, where `RTLD_NEXT` does not look.
template <auto Function>
auto runtimes(const char* name) {
  void* const runtime = ::dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const found = ::dlsym(runtime, name);
  ::dlclose(runtime);
  return reinterpret_cast<decltype(Function)>(found);
}

node node_of(int fd) {
  return static_cast<std::size_t>(fd) < nodes.size() ? nodes[static_cast<std::size_t>(fd)].load() : node::other;
}

int open_node(node kind) {
  if (settings::get().gpus == 0) return errno = ENOENT, -1;
  // A forked child gets a driver of its own, since the engines' threads did not come along.
  if (kind == node::kfd && driver_owner != ::getpid()) {
    the_driver = new driver;
    driver_owner = ::getpid();
  }
  const int fd = ::memfd_create("rocm-rig-node", MFD_CLOEXEC);
  if (fd >= 0) nodes.at(static_cast<std::size_t>(fd)) = kind;
  return fd;
}

FILE* open_text(const std::optional<std::string>& text) {
  if (!text) return errno = ENOENT, nullptr;
  FILE* const file = ::fdopen(::memfd_create("rocm-rig-text", MFD_CLOEXEC), "w+");
  if (file == nullptr) return nullptr;
  std::fputs(text->c_str(), file);
  std::fseek(file, 0, SEEK_SET);
  return file;
}

bool is_listing(const DIR* folder) { return static_cast<const void*>(folder) == &node_listing; }

}  // namespace

driver& driver::get() { return *the_driver.load(); }

int exported::open(const char* path, int flags, ...) {
  if (std::string_view{path} == "/dev/kfd") return open_node(node::kfd);
  if (std::string_view{path}.starts_with("/dev/dri/renderD")) return open_node(node::render);
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return real<open>("open")(path, flags, mode);
}

int exported::close(int fd) {
  if (node_of(fd) != node::other) nodes[static_cast<std::size_t>(fd)] = node::other;
  return real<close>("close")(fd);
}

int exported::ioctl(int fd, unsigned long request, ...) {
  std::va_list rest;
  va_start(rest, request);
  void* const arguments = va_arg(rest, void*);
  va_end(rest);
  if (node_of(fd) != node::kfd) return real<ioctl>("ioctl")(fd, request, arguments);
  const int error = the_driver.load()->ioctl(request, arguments);
  return error == 0 ? 0 : (errno = error, -1);
}
// NOLINTEND(cert-dcl50-cpp, misc-use-internal-linkage)

void* exported::mmap(void* address, std::size_t size, int protection, int flags, int fd, off_t offset) {
  if ((flags & MAP_ANONYMOUS) != 0 || node_of(fd) == node::other) {
    return real<mmap>("mmap")(address, size, protection, flags, fd, offset);
  }
  const std::shared_ptr<pages> source = the_driver.load()->pages_at(static_cast<u64>(offset));
  if (!source) return errno = EINVAL, MAP_FAILED;
  return real<mmap>("mmap")(address, size, protection, flags, source->fd, 0);
}

FILE* exported::fopen(const char* path, const char* mode) {
  if (!std::string_view{path}.starts_with(topology_root)) return real<fopen>("fopen")(path, mode);
  return open_text(topology_file(path + topology_root.size()));
}

/// rocminfo asks the shell whether the kernel's module is loaded.
FILE* exported::popen(const char* command, const char* mode) {
  return real<popen>("popen")(std::string_view{command} == "lsmod | grep amdgpu" ? "echo amdgpu" : command, mode);
}

DIR* exported::opendir(const char* path) {
  if (!std::string_view{path}.starts_with(topology_root)) return real<opendir>("opendir")(path);
  if (std::string_view{path}.substr(topology_root.size()) != "nodes") return errno = ENOENT, nullptr;
  node_listing.next = 0;
  return reinterpret_cast<DIR*>(&node_listing);
}

dirent* exported::readdir(DIR* folder) {
  if (!is_listing(folder)) return real<readdir>("readdir")(folder);
  if (node_listing.next > settings::get().gpus) return nullptr;
  std::snprintf(node_listing.entry.d_name, sizeof node_listing.entry.d_name, "%u", node_listing.next++);
  return &node_listing.entry;
}

int exported::closedir(DIR* folder) { return is_listing(folder) ? 0 : real<closedir>("closedir")(folder); }

int exported::open_render(int /*minor*/) { return open_node(node::render); }

int exported::initialize_device(int /*fd*/, u32* major, u32* minor, std::intptr_t* device) {
  static const int fd = open_node(node::render);
  *major = 3;
  *minor = 49;
  *device = fd;
  return 0;
}

int exported::deinitialize_device(std::intptr_t /*device*/) { return 0; }
int exported::fd_of_device(std::intptr_t device) { return static_cast<int>(device); }
const char* exported::marketing_name(std::intptr_t /*device*/) { return "ROCm rig (not a GPU)"; }

int exported::query_gpu(std::intptr_t /*device*/, void* info) {
  struct start_of_info {
    std::array<u32, 3> ids{};
    u32 family = 141;  // gfx9
    std::array<u32, 14> unused{};
    u32 counter_khz = gpu_clock_hz / 1000;
  };
  *static_cast<start_of_info*>(info) = {};
  return 0;
}

hsa_status_t exported::create_queue(hsa_agent_t agent, u32 size, hsa_queue_type32_t type,
                                    void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data, u32 private_bytes,
                                    u32 group_bytes, hsa_queue_t** queue) {
  const hsa_status_t status =
      runtimes<create_queue>("hsa_queue_create")(agent, size, type, callback, data, private_bytes, group_bytes, queue);
  if (status == HSA_STATUS_SUCCESS && type == HSA_QUEUE_TYPE_SINGLE) single_queues::get().add(*queue);
  return status;
}

hsa_status_t exported::destroy_queue(hsa_queue_t* queue) {
  single_queues::get().remove(queue);
  return runtimes<destroy_queue>("hsa_queue_destroy")(queue);
}

// NOLINTNEXTLINE(cert-err58-cpp): it is constant
constinit const rig::controls exported::controls{
    .add_twin = add_twin,
    .inject = inject,
    .make_dma_buf =
        [](std::size_t size) {
          const std::shared_ptr<pages> made = pages::make(size, first_gpu_id, KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
          return made ? made->make_dma_buf() : -1;
        },
    .count_buffers = [] { return the_driver.load()->count_buffers(); },
    .count_instructions = []() -> std::uint64_t { return gfx90a::scheduler::instructions_run; },
};

}  // namespace standin
