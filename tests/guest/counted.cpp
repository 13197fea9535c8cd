// Linked into a program, with the linker's --wrap, this counts what it asks of the system and prints that at its exit.

#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

namespace {

struct counts {
  ~counts() {
    std::printf("counted: %zu %zu %zu %zu %zu\n", buffers.load(), mappings.load(), syncs.load(), synced_bytes.load(),
                heap_blocks.load());
  }

  void add_sync(std::size_t size) {
    ++syncs;
    synced_bytes += size;
  }

  std::atomic<std::size_t> buffers, mappings, syncs, synced_bytes, heap_blocks;
};

constinit counts so_far{};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the linker chooses the names
extern "C" {

int __real_ioctl(int fd, unsigned long code, void* argument);
ssize_t __real_pwrite64(int fd, const void* from, std::size_t size, off64_t offset);
void* __real_mmap64(void* place, std::size_t size, int protection, int flags, int fd, off64_t offset);
void* __real_malloc(std::size_t size);
void* __real_aligned_alloc(std::size_t alignment, std::size_t size);

int __wrap_ioctl(int fd, unsigned long code, void* argument) {
  if (code == DMA_HEAP_IOCTL_ALLOC) ++so_far.buffers;
  if (code == DMA_BUF_IOCTL_SYNC) so_far.add_sync(static_cast<std::size_t>(::lseek(fd, 0, SEEK_END)));
  return __real_ioctl(fd, code, argument);
}

/// The syncs of u-dma-buf are the only writes at offset 0, and their text ends in a zero.
ssize_t __wrap_pwrite64(int fd, const void* from, std::size_t size, off64_t offset) {
  if (offset == 0) so_far.add_sync(std::strtoull(static_cast<const char*>(from), nullptr, 0) & 0xFFFF'FFF0U);
  return __real_pwrite64(fd, from, size, offset);
}

void* __wrap_mmap64(void* place, std::size_t size, int protection, int flags, int fd, off64_t offset) {
  ++so_far.mappings;
  return __real_mmap64(place, size, protection, flags, fd, offset);
}

void* __wrap_malloc(std::size_t size) {
  ++so_far.heap_blocks;
  return __real_malloc(size);
}

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t size) {
  ++so_far.heap_blocks;
  return __real_aligned_alloc(alignment, size);
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
