#pragma once

#include <atomic>
#include <memory>
#include <type_traits>
#include <utility>

#include <hawser/backend/gpu/entry.hpp>
#include <hawser/backend/hsa/dispatch.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/loaded_code.hpp>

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

/// The kernels for a body, each found at its first launch on a GPU. Thread-safe.
///
/// It is hidden so that each shared library has its own, which goes with that library's code.
template <class Body>
class [[gnu::visibility("hidden")]] kernels_of {
 public:
  [[nodiscard]] static const functor_kernel& on(const gpu& home) {
    for (const functor_kernel* each = found.load(std::memory_order_acquire); each != nullptr; each = each->next) {
      if (each->home == &home) [[likely]]
        return *each;
    }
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
    auto* const made = new functor_kernel{std::move(kernel), ordinal, found.load(std::memory_order_acquire)};
    while (!found.compare_exchange_weak(made->next, made, std::memory_order_acq_rel)) {
    }
    return *made;
#else
    static_assert(!std::is_class_v<Body>, "a file that launches a functor on HSA needs hipcc or clang++ -x hip");
    return *found;
#endif
  }

  static inline constinit std::atomic<const functor_kernel*> found{nullptr};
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
