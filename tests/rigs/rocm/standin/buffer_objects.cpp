// libdrm's buffer objects, through which ROCm 7 shares memory and signals. The layouts are those of its `amdgpu.h`.

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <memory>

#include "driver.hpp"
#include "pages.hpp"

namespace standin {

struct buffer_object {
  std::shared_ptr<pages> source;
  void* on_cpu = nullptr;
  u64 on_gpu = 0;  ///< The driver's handle, while it is mapped.
};

struct imported_object {
  buffer_object* object;
  u64 size;
};

struct object_metadata {
  u64 flags;
  u64 tiling;
  u32 size;
  std::array<u32, 64> words;
};

struct object_info {
  u64 size;
  u64 alignment;
  u32 heap;
  u64 flags;
  object_metadata metadata;
};

}  // namespace standin

#pragma GCC visibility push(default)

// NOLINTBEGIN(misc-use-internal-linkage): other libraries call them
namespace standin::exported {

int import_object(std::intptr_t device, int kind, int fd, imported_object* made) asm("amdgpu_bo_import");
int free_object(buffer_object* object) asm("amdgpu_bo_free");
int query_object(buffer_object* object, object_info* info) asm("amdgpu_bo_query_info");
int set_metadata(buffer_object* object, const object_metadata* metadata) asm("amdgpu_bo_set_metadata");
int map_for_cpu(buffer_object* object, void** start) asm("amdgpu_bo_cpu_map");
int map_for_gpu(buffer_object* object, u64 offset, u64 size, u64 address, u64 flags,
                u32 operation) asm("amdgpu_bo_va_op");

}  // namespace standin::exported
// NOLINTEND(misc-use-internal-linkage)

#pragma GCC visibility pop

namespace standin {

int exported::import_object(std::intptr_t /*device*/, int kind, int fd, imported_object* made) {
  constexpr int dma_buf = 2;
  const std::shared_ptr<pages> source = kind == dma_buf ? pages::from_dma_buf(fd) : nullptr;
  if (!source) return -EINVAL;
  *made = {.object = new buffer_object{.source = source}, .size = source->size};
  return 0;
}

int exported::free_object(buffer_object* object) {
  if (object->on_cpu != nullptr) ::munmap(object->on_cpu, object->source->size);
  delete object;
  return 0;
}

// The runtime keeps one word of metadata. All processes must see it, so it is the place of a lock on the pages' file.

int exported::query_object(buffer_object* object, object_info* info) {
  struct flock found{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 0, .l_pid = 0};
  if (::fcntl(object->source->fd, F_GETLK, &found) != 0) return -errno;
  *info = {.size = object->source->size, .alignment = page_size, .heap = 0, .flags = 0, .metadata = {}};
  if (found.l_type == F_UNLCK) return 0;
  info->metadata.size = sizeof(u32);
  info->metadata.words[0] = static_cast<u32>(found.l_start);
  return 0;
}

int exported::set_metadata(buffer_object* object, const object_metadata* metadata) {
  if (metadata->size > sizeof(u32)) return warn("more than a word of metadata is not modelled"), -EINVAL;
  const struct flock none{.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 0, .l_pid = 0};
  const struct flock word{
      .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = metadata->words[0], .l_len = 1, .l_pid = 0};
  ::fcntl(object->source->fd, F_OFD_SETLK, &none);
  return metadata->size == 0 || ::fcntl(object->source->fd, F_OFD_SETLK, &word) == 0 ? 0 : -errno;
}

int exported::map_for_cpu(buffer_object* object, void** start) {
  void* const mapped = ::mmap(nullptr, object->source->size, PROT_READ | PROT_WRITE, MAP_SHARED, object->source->fd, 0);
  if (mapped == MAP_FAILED) return -errno;
  *start = object->on_cpu = mapped;
  return 0;
}

int exported::map_for_gpu(buffer_object* object, u64 offset, u64 /*size*/, u64 address, u64 /*flags*/, u32 operation) {
  enum : std::uint8_t { map = 1, unmap = 2 };
  if (offset != 0 || (operation != map && operation != unmap)) return -EINVAL;
  if (operation == unmap) return driver::get().remove(object->on_gpu) ? 0 : -EINVAL;
  object->on_gpu = driver::get().map_import(address, object->source);
  return 0;
}

}  // namespace standin
