#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>
#include <thread>

#include "gpu/fixture.hpp"

/// The real runtime, whose calls are counted and can be made to fail. HIP aborts the process on a real fault, and CUDA
/// never recovers from one.
struct spied_api : api {
  struct record_book {
    std::atomic<int> events_made{0};
    std::atomic<int> handles{
        0};  ///< Streams and events that live. A leak checker cannot tell them from HIP's own leaks.
    std::atomic<int> records{0};
    std::atomic<int> waits{0};
    std::atomic<int> launches{0};
    std::atomic<int> copies{0};
    std::atomic<int> loads{0};
    std::atomic<int> records_at_load{0};
    std::atomic<int> restores{0};
    std::atomic<int> allocations{0};  ///< Of device memory, as are the frees.
    std::atomic<int> frees{0};
    std::atomic<std::thread::id> watched{};
    std::atomic<int> watched_queries{0};
    std::atomic<bool> lacks_events{false};
    std::atomic<bool> refuses_launches{false};
    std::atomic<bool> has_faulted{false};
  };

  static record_book& book() {
    static record_book instance;
    return instance;
  }

  /// Grids are small, so that a test can pass their limits.
  static status describe(gpu::card& facts, int ordinal) {
    const status result = api::describe(facts, ordinal);
    facts.most_blocks = {5, 3, 2};
    facts.processors = 1;
    return result;
  }

  static status create_event(event& made, bool timed) noexcept {
    ++book().events_made;
    if (book().lacks_events) return no_memory;
    return ++book().handles, api::create_event(made, timed);
  }

  static status create_stream(stream& made, gpu::stream_style style) noexcept {
    return ++book().handles, api::create_stream(made, style);
  }
  static status destroy_event(event target) noexcept { return --book().handles, api::destroy_event(target); }
  static status destroy_stream(stream target) noexcept { return --book().handles, api::destroy_stream(target); }

  static status record(event target, stream source) noexcept { return ++book().records, api::record(target, source); }
  static status wait(stream target, event source) noexcept { return ++book().waits, api::wait(target, source); }
  static void restore(selection previous) noexcept { ++book().restores, api::restore(previous); }

  static status copy(void* to, const void* from, std::size_t size, stream target) noexcept {
    return ++book().copies, api::copy(to, from, size, target);
  }

  static status copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                          std::size_t rows, stream target) noexcept {
    return ++book().copies, api::copy_rows(to, to_pitch, from, from_pitch, width, rows, target);
  }

  static status load(std::size_t& shared_bytes, const void* entry) noexcept {
    book().records_at_load = book().records.load();
    return ++book().loads, api::load(shared_bytes, entry);
  }

  using api::allocate;
  static status allocate(void*& block, std::size_t size, hawser::device_local_t kind) noexcept {
    return ++book().allocations, api::allocate(block, size, kind);
  }

  static status query(event target) noexcept {
    if (std::this_thread::get_id() == book().watched) ++book().watched_queries;
    return book().has_faulted ? not_supported : api::query(target);
  }

  static status synchronize(stream target) noexcept {
    const status result = api::synchronize(target);
    return book().has_faulted ? not_supported : result;
  }

  static status launch(const gpu::dispatch& work, stream target) noexcept {
    ++book().launches;
    return book().refuses_launches ? not_supported : api::launch(work, target);
  }

  static status free_device(void* block) noexcept {
    const status result = api::free_device(block);
    ++book().frees;
    book().frees.notify_all();
    return result;
  }
};

struct spied_backend : gpu::backend<spied_backend, spied_api> {
  static constexpr std::string_view name = "spied";
};

struct with_spy {
  with_spy() { std::construct_at(&book); }

  template <class Kind = hawser::cached_t>
  [[nodiscard]] hawser::buffer<int, spied_backend, Kind> zeros(std::size_t count, Kind kind = {}) const {
    auto made = hawser::allocate<int>(dev, count, kind);
    made.copy_from_host(ints(count));
    return made;
  }

  spied_api::record_book& book = spied_api::book();
  hawser::device<spied_backend> dev;
  hawser::queue<spied_backend> q{dev};
};
