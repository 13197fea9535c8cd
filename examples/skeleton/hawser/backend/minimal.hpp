#pragma once

// A whole backend, as a skeleton to copy: memory, syncs, sharing and queues. It uses public headers alone, and passes
// the conformance suite. With this folder on the include path, -DHAWSER_BACKEND=minimal makes it the default.
//
// Its cached memory is not coherent: the CPU and the device each have a copy, and only syncs move bytes between them.
// Shared memory travels as a token that goes stale, as a GPU vendor's handle does: the id of a System V segment.

#include <sys/shm.h>

#include <algorithm>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <hawser/queue_backend.hpp>

namespace hawser {

struct minimal_backend {
  static constexpr std::string_view name = "minimal";
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;
  static constexpr bool copies_views = true;

  static int count() noexcept { return 2; }

  class memory {
   public:
    explicit memory(memory_request request)
        : size_{request.size_bytes}, device_{obtain(request)}, cpu_{obtain(request)} {}

    memory(memory_request request, int segment)
        : size_{request.size_bytes}, device_{attach(segment)}, cpu_{obtain(request)}, segment_{segment} {}

    [[nodiscard]] exported_memory export_memory() const {
      const auto token = std::as_bytes(std::span{&segment_, 1});
      return {.file = {}, .token = {token.begin(), token.end()}};
    }

    [[nodiscard]] std::byte* data() const { return cpu_.get(); }
    [[nodiscard]] std::size_t capacity_bytes() const { return size_; }
    [[nodiscard]] std::uint64_t device_address() const { return reinterpret_cast<std::uintptr_t>(device_.get()); }

    void begin_cpu_access(byte_range range, access_mode mode) const {
      if (mode != access_mode::write) copy_to_host({data() + range.offset, range.size}, range.offset);
    }

    void end_cpu_access(byte_range range, access_mode mode) const {
      if (mode != access_mode::read) copy_from_host({data() + range.offset, range.size}, range.offset);
    }

    void copy_from_host(std::span<const std::byte> from, std::size_t offset) const {
      std::memcpy(device_.get() + offset, from.data(), from.size());
    }

    void copy_to_host(std::span<std::byte> to, std::size_t offset) const {
      std::memcpy(to.data(), device_.get() + offset, to.size());
    }

   private:
    static constexpr std::size_t largest = std::size_t{1} << 30;

    static std::shared_ptr<std::byte> obtain(memory_request request) {
      if (request.size_bytes > largest) throw error{errc::out_of_memory, std::to_string(request.size_bytes) + " bytes"};
      const std::align_val_t alignment{request.alignment};
      return {static_cast<std::byte*>(::operator new(request.size_bytes, alignment)),
              [alignment](std::byte* block) { ::operator delete(block, alignment); }};
    }

    /// From then on the segment lasts only as long as somebody has it attached.
    static std::shared_ptr<std::byte> attach(int segment) {
      void* const start = ::shmat(segment, nullptr, 0);
      ::shmctl(segment, IPC_RMID, nullptr);
      if (reinterpret_cast<std::intptr_t>(start) == -1) throw error{errc::bad_handle, "the handle is stale"};
      return {static_cast<std::byte*>(start), ::shmdt};
    }

    std::size_t size_;
    std::shared_ptr<std::byte> device_;
    std::shared_ptr<std::byte> cpu_;
    int segment_ = -1;
  };

  struct context {
    explicit context(int index) : ordinal{index} {}

    [[nodiscard]] static std::string name() { return "minimal device"; }
    [[nodiscard]] std::string uuid() const { return "minimal-" + std::to_string(ordinal); }
    static memory allocate(memory_request request, cached_t /*kind*/) { return memory{request}; }
    static memory allocate(memory_request request, device_local_t /*kind*/) { return memory{request}; }

    static memory allocate(memory_request request, memory_kind auto /*kind*/, shareable_t /*tag*/) {
      const int segment = ::shmget(IPC_PRIVATE, request.size_bytes, 0600);
      if (segment < 0) throw error{errc::out_of_memory, std::to_string(request.size_bytes) + " bytes"};
      return memory{request, segment};
    }

    static memory import_memory(const exported_memory& exported, memory_request request, memory_kind auto /*kind*/) {
      int segment = -1;
      if (exported.token.size() == sizeof segment) std::memcpy(&segment, exported.token.data(), sizeof segment);
      if (shmid_ds status{}; ::shmctl(segment, IPC_STAT, &status) != 0 || status.shm_segsz != request.size_bytes) {
        throw error{errc::bad_handle, "the handle is stale"};
      }
      return memory{request, segment};
    }

    int ordinal;
  };

  class stream {
   public:
    stream(context& /*device*/, const queue_options& options, queue_progress progress)
        : size_{options.size}, progress_{progress}, thread_{[this](const std::stop_token& stop) { serve(stop); }} {}

    // One overload for each command, so that the compiler names any that is missing.

    template <input_argument From, output_argument To>
    std::uint64_t try_submit(command::copy<From, To>& copy) {
      return try_add([&copy] {
        return
            [from = address(copy.from), to = address(copy.to), source = copy.from_layout(), target = copy.to_layout()] {
              for (std::size_t i = 0; i < target.count_rows(); ++i)
                std::ranges::copy(row_of(from, source, i), row_of(to, target, i).begin());
            };
      });
    }

    template <output_argument To>
    std::uint64_t try_submit(command::fill<To>& fill) {
      return try_add([&fill] {
        return [to = address(fill.to), target = fill.to.layout(), value = fill.value] {
          for (std::size_t i = 0; i < target.count_rows(); ++i) std::ranges::fill(row_of(to, target, i), value);
        };
      });
    }

    template <std::move_constructible F, std::move_constructible... Args>
    std::uint64_t try_submit(command::call<F, Args...>& call) {
      return try_add([&call] {
        auto bound = call.template bind<minimal_backend>();
        return [function = std::make_shared<decltype(bound)>(std::move(bound))] { (*function)(); };
      });
    }

    std::uint64_t try_submit(command::wait& wait) {
      return try_add([&wait] { return [target = wait.target] { target.wait(); }; }, wait.target);
    }

    // The library advances a signal when its command completes.
    std::uint64_t try_submit(command::signal& /*signal*/) { return try_add(do_nothing); }
    std::uint64_t try_submit(command::marker& /*marker*/) { return try_add(do_nothing); }

   private:
    struct step {
      point dependency;
      std::function<void()> work;
    };

    static std::function<void()> do_nothing() {
      return [] {};
    }

    /// Calls `make_work` only if there is room, since a command that is refused must stay as it was.
    template <std::invocable MakeWork>
    std::uint64_t try_add(MakeWork make_work, point dependency = {}) {
      const std::lock_guard lock{mutex_};
      if (submitted_ - progress_.completed() == size_) return 0;
      steps_.push_back({std::move(dependency), make_work()});
      more_.notify_one();
      return ++submitted_;
    }

    template <class Argument>
    static typename Argument::pointer address(const Argument& argument) {
      return argument.template pointer_for<minimal_backend>();
    }

    /// A buffer has one row, and a view any number.
    template <class T>
    static std::span<T> row_of(T* first, const row_layout& layout, std::size_t row) {
      if (layout.row_bytes == 0) return {};
      return {first + (layout.offset_of(row) / sizeof(T)), layout.row_bytes / sizeof(T)};
    }

    void serve(const std::stop_token& stop) {
      progress_.enter();
      std::unique_lock lock{mutex_};
      for (std::uint64_t ticket = 1; more_.wait(lock, stop, [this] { return !steps_.empty(); }); ++ticket) {
        step next = std::move(steps_.front());
        steps_.pop_front();
        lock.unlock();
        run(ticket, std::exchange(next, {}));
        progress_.complete(ticket);
        lock.lock();
      }
      progress_.leave();
    }

    void run(std::uint64_t ticket, const step& next) const {
      try {
        progress_.await(ticket, next.dependency);
        if (progress_.start(ticket)) next.work();
      } catch (...) {
        progress_.fail(ticket, std::current_exception());
      }
    }

    std::size_t size_;
    queue_progress progress_;
    mutable std::mutex mutex_;
    std::condition_variable_any more_;
    std::deque<step> steps_;
    std::uint64_t submitted_ = 0;
    std::jthread thread_;
  };
};

static_assert(view_backend<minimal_backend> && range_sync_backend<minimal_backend> &&
              shares<minimal_backend, cached_t>);

}  // namespace hawser
