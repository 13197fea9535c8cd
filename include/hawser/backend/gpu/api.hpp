#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include <hawser/backend/gpu/card.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/queue/concepts.hpp>

// The HIP and CUDA backends are the templates of this folder, over a policy that only renames a vendor's calls.

namespace hawser::detail::gpu {

/// All but the UUID, from the struct that the two runtimes have in common.
template <class Properties>
[[nodiscard]] card card_from(const Properties& found, std::size_t most_shared_bytes) {
  const auto narrow = [](auto value) { return static_cast<std::uint32_t>(value); };
  const auto sides = [narrow](const int* each) { return sizes{narrow(each[0]), narrow(each[1]), narrow(each[2])}; };
  return {.name = found.name,
          .uuid = {},
          .most_blocks = sides(found.maxGridSize),
          .most_threads = sides(found.maxThreadsDim),
          .most_threads_in_all = narrow(found.maxThreadsPerBlock),
          .most_shared_bytes = narrow(most_shared_bytes),
          .processors = narrow(found.multiProcessorCount)};
}

enum class residence : std::uint8_t { unknown, pinned, device, managed };

/// What the runtime knows of a pointer.
struct location {
  friend bool operator==(const location&, const location&) = default;

  residence kind = residence::unknown;
  int ordinal = -1;  ///< Only for device memory.
};

struct stream_style {
  bool is_independent = false;  ///< If it is not, it and the default stream wait for each other.
  priority urgency = priority::normal;
};

/// How much shared memory any kernel may have.
inline constexpr std::size_t shared_without_asking = std::size_t{48} << 10;

/// The arguments of a launch, as the runtimes take them.
struct dispatch {
  const void* entry;
  sizes blocks;
  sizes threads;
  std::uint32_t shared_bytes;
  void** arguments;
};

/// Each function returns the runtime's status and acts on the calling thread's current device.
template <class Api>
concept vendor_api =
    requires(typename Api::status status, typename Api::stream stream, typename Api::event event,
             typename Api::ipc_handle handle, typename Api::selection previous, typename Api::capture_mode mode,
             bool flag, void* pointer, std::size_t size, int number, float milliseconds, card facts, unique_fd file,
             dispatch work, typename Api::graph graph, typename Api::executable executable) {
      requires std::same_as<decltype(Api::success), const typename Api::status>;
      requires std::same_as<decltype(Api::not_ready), const typename Api::status>;
      requires std::same_as<decltype(Api::no_memory), const typename Api::status>;
      requires std::same_as<decltype(Api::not_supported), const typename Api::status>;
      { Api::dma_buf_needs } -> std::convertible_to<const char*>;
      { Api::ipc_granule } -> std::convertible_to<std::size_t>;
      { Api::lowest_priority } -> std::convertible_to<priority>;
      { Api::managed_is_host } -> std::convertible_to<bool>;
      { Api::text_of(status) } -> std::convertible_to<std::string>;
      Api::clear_error();
      status = Api::peek_error();

      status = Api::count_devices(number);
      status = Api::get_device(number);
      status = Api::set_device(number);
      { Api::select(number, previous) } -> std::same_as<bool>;
      Api::restore(previous);
      status = Api::describe(facts, number);
      status = Api::measure_memory(size, size);
      status = Api::enable_peer(number);

      status = Api::allocate(pointer, size, cached);
      status = Api::allocate(pointer, size, uncached);
      status = Api::allocate(pointer, size, device_local);
      status = Api::allocate(pointer, size, managed);
      status = Api::free_host(pointer);
      status = Api::free_device(pointer);
      status = Api::pin(pointer, size);
      status = Api::unpin(pointer);
      status = Api::device_pointer(pointer, pointer);
      { Api::locate(pointer) } -> std::same_as<location>;

      status = Api::export_handle(handle, pointer);
      status = Api::open_handle(pointer, handle);
      status = Api::close_handle(pointer);
      status = Api::export_dma_buf(file, size, pointer, size);
      status = Api::import_dma_buf(pointer, number, size);
      status = Api::map_import(pointer, pointer, size);
      status = Api::unmap_import(pointer);
      status = Api::close_import(pointer);

      status = Api::create_stream(stream, stream_style{});
      status = Api::destroy_stream(stream);
      status = Api::synchronize(stream);
      status = Api::query_stream(stream);
      status = Api::device_of(number, stream);
      { Api::is_per_thread(stream) } -> std::same_as<bool>;
      status = Api::is_captured(flag, stream);
      mode = Api::relaxed;
      status = Api::swap_capture_mode(mode);

      status = Api::begin_capture(stream);
      status = Api::end_capture(graph, stream);
      status = Api::instantiate(executable, graph);
      status = Api::launch_graph(executable, stream);
      status = Api::destroy_executable(executable);
      status = Api::destroy_graph(graph);

      status = Api::create_event(event, true);
      status = Api::destroy_event(event);
      status = Api::record(event, stream);
      status = Api::query(event);
      status = Api::wait(stream, event);
      status = Api::elapsed(milliseconds, event, event);

      status = Api::copy(pointer, pointer, size, stream);
      status = Api::copy_rows(pointer, size, pointer, size, size, size, stream);
      status = Api::fill(pointer, std::uint8_t{}, size, stream);
      status = Api::fill(pointer, std::uint16_t{}, size, stream);
      status = Api::fill(pointer, std::uint32_t{}, size, stream);
      status = Api::load(size, work.entry);
      status = Api::allow_shared(work.entry, size, size);
      status = Api::launch(work, stream);
    };

/// The runtime keeps a failure for the thread's next `GetLastError`, where the application would take it for its own.
template <class Api>
bool succeeds(typename Api::status status) noexcept {
  if (status == Api::success) [[likely]]
    return true;
  if (status != Api::not_ready || Api::peek_error() == status) Api::clear_error();
  return false;
}

/// Throws for a call that failed. `what` says what the library was doing.
template <class Api>
void check(typename Api::status status, const char* what) {
  if (succeeds<Api>(status)) [[likely]]
    return;
  throw_error(status == Api::no_memory ? errc::out_of_resources : errc::device_failed, what, ": ",
              Api::text_of(status));
}

/// Makes a device the thread's current one while it lives, and opens no other. If that fails, so does the next call.
template <class Api>
class device_scope {
 public:
  explicit device_scope(int ordinal) noexcept : has_changed_{Api::select(ordinal, previous_)} {}
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

  ~device_scope() {
    if (has_changed_) Api::restore(previous_);
  }

 private:
  typename Api::selection previous_{};
  bool has_changed_;
};

/// While it lives, the thread's queries do not spoil a graph that the program is capturing on some other stream.
template <class Api>
class overlooking_captures {
 public:
  overlooking_captures() noexcept { succeeds<Api>(Api::swap_capture_mode(other_)); }
  overlooking_captures(const overlooking_captures&) = delete;
  overlooking_captures& operator=(const overlooking_captures&) = delete;
  ~overlooking_captures() { succeeds<Api>(Api::swap_capture_mode(other_)); }

 private:
  typename Api::capture_mode other_ = Api::relaxed;
};

/// Does both for good, on a thread of the library's.
template <class Api>
void adopt_thread(int ordinal) noexcept {
  typename Api::capture_mode mode = Api::relaxed;
  succeeds<Api>(Api::set_device(ordinal));
  succeeds<Api>(Api::swap_capture_mode(mode));
}

}  // namespace hawser::detail::gpu
