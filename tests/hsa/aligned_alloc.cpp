// `hsa_soft_queue_create` asks for a size that is no multiple of the alignment. The C library takes that, but the
// sanitizers end the program.

#include <cstddef>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  void* block = nullptr;
  return ::posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, size) == 0 ? block : nullptr;
}
