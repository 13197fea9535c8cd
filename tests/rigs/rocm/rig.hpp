#pragma once

// What a program can ask of the stand-in driver. It links nothing, and does nothing on a real GPU.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace rig {

/// How a kernel uses memory, which is what the checks of barriers and fences go by.
enum class use : std::uint8_t { read, write, atomic };

/// One dispatch, as a twin sees it. An address that the GPU cannot reach ends the twin with a memory fault.
class launch {
 public:
  template <class Arguments>
  [[nodiscard]] Arguments arguments(std::size_t offset = 0) {
    Arguments values{};
    std::memcpy(&values, reach(kernarg + offset, sizeof values, use::atomic), sizeof values);
    return values;
  }

  template <class T>
  [[nodiscard]] std::span<const T> read(std::uint64_t address, std::size_t count) {
    return {static_cast<const T*>(reach(address, count * sizeof(T), use::read)), count};
  }

  template <class T>
  [[nodiscard]] std::span<T> write(std::uint64_t address, std::size_t count) {
    return {static_cast<T*>(reach(address, count * sizeof(T), use::write)), count};
  }

  /// A word that others use while the kernel runs. No check applies to it.
  template <class T>
  [[nodiscard]] std::atomic_ref<T> atomic(std::uint64_t address) {
    return std::atomic_ref{*static_cast<T*>(reach(address, sizeof(T), use::atomic))};
  }

  /// Where the twin finds what the GPU has at `address`; null if that is nothing. No check applies to its uses.
  [[nodiscard]] virtual void* translate(std::uint64_t address) = 0;

  /// Call it in a loop that waits. It ends the twin if the queue is destroyed.
  virtual void pause() = 0;

  std::uint64_t kernarg = 0;
  std::array<std::uint32_t, 3> grid{};  ///< In work-items.
  std::array<std::uint16_t, 3> workgroup{};
  std::uint32_t group_segment_size = 0;

 protected:
  ~launch() = default;

  virtual void* reach(std::uint64_t address, std::size_t size, use how) = 0;
};

/// Runs in a kernel's place, once for each dispatch, on the thread that plays its queue.
using twin = void (*)(launch&);

enum class fault : std::uint8_t {
  allocation,      ///< The driver has no memory.
  queue_creation,  ///< The driver has no queue.
  queue_error,     ///< A dispatch of one of the program's kernels traps.
  memory_fault,    ///< Such a dispatch touches a page that is not mapped.
};

/// What the stand-in exports, as `rocm_rig`.
struct controls {
  void (*add_twin)(const char* name, twin function);
  void (*inject)(fault kind, long spared);  ///< A negative number ends it.
  int (*make_dma_buf)(std::size_t size);
  std::size_t (*count_buffers)();
  std::uint64_t (*count_instructions)();  ///< That the waves of all kernels that have ended have run.
};

/// Null unless the program runs on the rig.
[[nodiscard]] inline const controls* find() noexcept {
  return static_cast<const controls*>(::dlsym(RTLD_DEFAULT, "rocm_rig"));
}

/// `name` is the kernel's symbol, without `.kd`. Returns whether the program runs on the rig.
inline bool add_twin(const char* name, twin function) noexcept {
  const controls* const standin = find();
  if (standin != nullptr) standin->add_twin(name, function);
  return standin != nullptr;
}

/// While this lives, every operation of one kind fails but for the first `spared`. Only on the rig.
class injection {
 public:
  explicit injection(fault kind, long spared = 0) : kind_{kind} { find()->inject(kind, spared); }
  injection(const injection&) = delete;
  injection& operator=(const injection&) = delete;
  ~injection() { find()->inject(kind_, -1); }

 private:
  fault kind_;
};

}  // namespace rig
