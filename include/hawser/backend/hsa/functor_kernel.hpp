#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <hawser/backend/gpu/entry.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/os/per_process.hpp>

#ifdef __HIP__
#include <hawser/backend/gpu/handles.hpp>
#include <hawser/backend/gpu/planned_launch.hpp>
#include <hawser/backend/hsa/hip_module.hpp>
#endif

namespace hawser::detail::hsa {

/// The library's kernel for one body, on one GPU. HIP keeps its code loaded for as long as its file is.
struct functor_kernel : loaded_kernel {
  int hip_ordinal = 0;
  const functor_kernel* next = nullptr;  ///< For another GPU.
};

/// One body's kernels, one for each GPU. Thread-safe: a kernel is published with release order, and never changes.
class functor_kernel_list {
 public:
  [[nodiscard]] const functor_kernel* find(const gpu& home) const noexcept {
    const functor_kernel* each = first_.load(std::memory_order_acquire);
    while (each != nullptr && each->home != &home) each = each->next;
    return each;
  }

  /// Returns the list's kernel for that GPU, which is another thread's if that came first.
  [[gnu::cold]] const functor_kernel& add(loaded_kernel kernel, int hip_ordinal) {
    auto& all = per_process<store>();
    const std::lock_guard lock{all.mutex};
    if (const functor_kernel* const earlier = find(*kernel.home)) return *earlier;
    functor_kernel& kept = all.by_list_and_gpu[{reinterpret_cast<std::uintptr_t>(this), kernel.home->ordinal}];
    kept = {std::move(kernel), hip_ordinal, first_.load(std::memory_order_relaxed)};
    first_.store(&kept, std::memory_order_release);
    return kept;
  }

 private:
  /// Owns the kernels. A list cannot, since static objects may launch after its destructor would have run. Those of a
  /// plug-in that was unloaded are replaced when another list comes to lie at the same address.
  struct [[gnu::visibility("default")]] store {
    std::mutex mutex;
    std::map<std::pair<std::uintptr_t, std::size_t>, functor_kernel> by_list_and_gpu;
  };

  std::atomic<const functor_kernel*> first_{nullptr};
};

/// The kernels for a body, each found at its first launch on a GPU. Thread-safe.
///
/// It is hidden so that each shared library has its own, which goes with that library's code.
template <class Body>
class [[gnu::visibility("hidden")]] kernels_of {
 public:
  [[nodiscard]] static const functor_kernel& on(const gpu& home) {
    if (const functor_kernel* const known = found.find(home)) [[likely]]
      return *known;
    return add(home);
  }

 private:
  /// Whichever file's copy of this the linker keeps, that file has both the anchor and the kernel.
  [[gnu::noinline]] static const functor_kernel& add([[maybe_unused]] const gpu& home) {
#ifdef __HIP__
    // Only its address makes the compiler emit the kernel.
    [[maybe_unused]] const void* volatile entry = detail::gpu::entry_of<hip::api, Body>();
    auto [kernel, ordinal] =
        find_in_file(&anchor, __builtin_get_device_side_mangled_name(detail::gpu::run<hip::api, Body>), home);
    if (!kernel.layout.unsupported.empty())
      throw_error(errc::not_supported, "launch: the functor's kernel has an argument of the kind ",
                  kernel.layout.unsupported);
    check_in_full<Body>(kernel, home, grid{1, 1});
    return found.add(std::move(kernel), ordinal);
#else
    static_assert(!std::is_class_v<Body>, "a file that launches a functor on HSA needs hipcc or clang++ -x hip");
    return *found.find(home);
#endif
  }

  static inline constinit functor_kernel_list found;
};

/// Runs a plan through HIP and waits for it, since only HIP answers a kernel's calls to the host. `stream` is the
/// queue's, and is made at first use.
template <class Plan>
void run_through_hip([[maybe_unused]] const Plan& plan, [[maybe_unused]] int hip_ordinal,
                     [[maybe_unused]] std::shared_ptr<void>& stream) {
#ifdef __HIP__
  using owned = detail::gpu::owned_stream<hip::api>;
  const detail::gpu::device_scope<hip::api> current{hip_ordinal};
  if (!stream) stream = std::make_shared<owned>(detail::gpu::stream_style{.is_independent = true});
  const hipStream_t target = static_cast<const owned*>(stream.get())->native();  // NOLINT(misc-misplaced-const)
  detail::gpu::planned_launch<hip::api, Plan>{plan}(target);
  detail::gpu::check<hip::api>(hip::api::synchronize(target), "launch");
#endif
}

}  // namespace hawser::detail::hsa
