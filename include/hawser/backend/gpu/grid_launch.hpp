#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/base/error.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/grid.hpp>

// Launches of `__global__` functions.

namespace hawser::detail::gpu {

/// Throws `errc::invalid_argument` if no kernel could run on this grid.
inline void check_grid(const grid& shape, const card& facts) {
  constexpr std::array names{"x", "y", "z"};
  std::uint64_t in_block = 1;
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    const std::uint32_t blocks = shape.blocks()[axis];
    const std::uint32_t threads = shape.threads()[axis];
    const auto refuse_above = [&](std::uint64_t most, std::uint64_t count, const char* what) {
      if (count > most)
        throw_error(errc::invalid_argument, "launch: ", count, what, names[axis], " are more than the device's ", most);
    };
    refuse_above(facts.most_threads[axis], threads, " threads in a block along ");
    refuse_above(facts.most_blocks[axis], blocks, " blocks along ");
    refuse_above(facts.most_threads_in_grid, std::uint64_t{blocks} * threads, " threads along ");
    in_block *= threads;
  }
  if (in_block > facts.most_threads_in_all) {
    throw_error(errc::invalid_argument, "launch: ", in_block, " threads in a block are more than the device's ",
                facts.most_threads_in_all);
  }
}

/// Throws `errc::invalid_argument` unless a kernel can have this much shared memory beside what it declares. The device
/// must be current.
template <class Api>
void allow_shared(const void* entry, std::size_t bytes, const card& facts) {
  std::size_t declared = 0;
  check<Api>(Api::load(declared, entry), "launch");
  if (declared + bytes > facts.most_shared_bytes) {
    throw_error(errc::invalid_argument, "launch: ", bytes, " bytes of shared memory and the kernel's own ", declared,
                " are more than the device's ", facts.most_shared_bytes);
  }
  check<Api>(Api::allow_shared(entry, declared + bytes, facts.most_shared_bytes - declared), "launch");
}

/// Issues a kernel with its parameters.
template <class Api, class... Parameters>
struct grid_launch {
  void operator()(typename Api::stream stream) {
    using pointer_list = std::array<void*, sizeof...(Parameters) + 1>;
    pointer_list pointers = std::apply(
        [](Parameters&... each) { return pointer_list{static_cast<void*>(std::addressof(each))...}; }, values);
    check<Api>(Api::launch({entry, shape.blocks(), shape.threads(), shape.shared_bytes(), pointers.data()}, stream),
               "launch");
  }

  template <class Visit>
  void for_each_entry(Visit visit) const {
    visit(entry);
  }

  const void* entry = nullptr;
  grid shape;
  std::tuple<Parameters...> values;
};

/// The arguments are converted as in a call, since the runtime copies as many bytes as each parameter has.
template <class Api, class B, class... Parameters, class... Args>
[[nodiscard]] grid_launch<Api, Parameters...> bind_grid(void (*kernel)(Parameters...), const grid& shape,
                                                        std::tuple<Args...>& arguments) {
  static_assert(std::is_invocable_v<decltype(kernel), lowered<Args>...>,
                "the kernel cannot be called with these arguments");
  return {reinterpret_cast<const void*>(kernel), shape,
          std::apply([](Args&... each) { return std::tuple<Parameters...>(detail::lower<B>(each)...); }, arguments)};
}

}  // namespace hawser::detail::gpu
