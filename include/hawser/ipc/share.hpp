#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/detail/text.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/ipc/detail/handle_record.hpp>
#include <hawser/ipc/detail/leased_block.hpp>
#include <hawser/ipc/detail/shared_allocation.hpp>
#include <hawser/ipc/detail/shared_signal.hpp>
#include <hawser/ipc/handle.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/sync/signal.hpp>

// All of these are thread-safe, and throw `errc::out_of_resources` if the process has no descriptor to spare.

namespace hawser {

/// Asks for a handle to a signal that gives no right to advance or fail it.
struct wait_only_t {
  explicit wait_only_t() = default;
};

/// Asks for a handle that cannot advance or fail its signal.
inline constexpr wait_only_t wait_only{};

namespace detail {

[[nodiscard]] inline ipc_handle make_handle(handle_record record, unique_fd file, block_lease lease = {}) {
  std::vector<unique_fd> descriptors;
  if (file) descriptors.push_back(std::move(file));
  if (lease.file) {
    descriptors.push_back(std::move(lease.file));
    record.lease = lease.byte;
  }
  record.descriptors = static_cast<std::uint16_t>(descriptors.size());
  return {record.encode(), std::move(descriptors)};
}

[[nodiscard]] inline ipc_handle make_handle(handle_record record, const shared_object& object, block_lease lease = {}) {
  record.source = object.source;
  record.token = object.exported.token;
  return make_handle(std::move(record), duplicate("share", object.exported.file.get()), std::move(lease));
}

[[nodiscard]] inline ipc_handle share_signal(const signal& source, bool advances) {
  const bool has_right = source.may_advance();  // throws for a signal that was moved from
  const auto* const page = static_cast<const signal_page*>(internals::state_of(source)->timeline()->remote());
  if (page == nullptr) {
    throw_error(errc::invalid_argument, "share: the signal is not shareable; make it as signal{dev, shareable}");
  }
  if (advances && !has_right) {
    throw_error(errc::invalid_argument, "share: the signal was shared wait_only, and can be passed on only so");
  }
  handle_record record;
  record.wait_only = !advances;
  record.source = page->object().source;
  if (!advances) return make_handle(std::move(record), duplicate("share", page->object().exported.file.get()));

  page->expect_new_peers();
  ipc_handle made = make_handle(std::move(record), page->holders().open_right("share"));
  handle_parts::follow(made, page->peers());
  return made;
}

inline void expect_field(const char* call, const char* field, std::string_view found, std::string_view wanted) {
  if (found == wanted) return;
  throw_error(errc::bad_handle, call, ": the handle has the wrong ", field, ": '", printable(found), "', not '", wanted,
              "'");
}

/// Reads a handle, and checks that it is to such an object on this device.
template <class B>
[[nodiscard]] handle_record open_handle(const char* call, const device<B>& dev, const ipc_handle& handle,
                                        ipc_object wanted) {
  handle_record record = handle_record::decode(call, handle.bytes(), handle_parts::descriptors(handle).size());
  expect_field(call, "kind of object", name_of(record.object), name_of(wanted));
  expect_field(call, "backend", record.source.backend, B::name);
  if (wanted != ipc_object::buffer || record.source.capacity_bytes != 0) {
    expect_field(call, "device", record.source.device_uuid, dev.uuid());
  }
  return record;
}

[[nodiscard]] inline shared_object object_of(const char* call, const handle_record& record, const ipc_handle& handle) {
  const std::span<const unique_fd> files = handle_parts::descriptors(handle);
  unique_fd file = duplicate(call, files.size() > (record.lease ? 1U : 0U) ? files.front().get() : -1);
  return {.source = record.source, .exported = {.file = std::move(file), .token = record.token}};
}

}  // namespace detail

/// A handle with the right to advance. Throws `errc::invalid_argument` unless `source` is shareable and has that right.
///
/// If this process leaves the advancing to others, its waits end with `errc::peer_lost` once all of those have gone.
[[nodiscard]] inline ipc_handle share(const signal& source) { return detail::share_signal(source, true); }

/// A handle without the right to advance. Whoever attaches it neither keeps the signal from being abandoned nor harms
/// it by dying.
[[nodiscard]] inline ipc_handle share(const signal& source, wait_only_t /*tag*/) {
  return detail::share_signal(source, false);
}

/// A handle to this range, which exposes the whole allocation to whoever gets it. A pool does not use a block again
/// while any process has a handle or an attachment to it. Throws `errc::invalid_argument` if there is an allocation and
/// it is not shareable.
template <element T, memory_backend B, memory_kind Kind>
  requires shares<B, Kind>
[[nodiscard]] ipc_handle share(const buffer<T, B, Kind>& source) {
  const auto& [allocation, range] = detail::internals::state_of(source);
  detail::handle_record record;
  record.object = ipc_object::buffer;
  record.element_size = sizeof(T);
  record.offset_bytes = range.offset;
  record.size_bytes = range.size;
  if (!allocation) {
    record.source.backend = B::name;
    record.source.kind = Kind::name;
    return detail::make_handle(std::move(record), unique_fd{});
  }
  const detail::shared_object* const object = allocation->whole().shared.get();
  if (object == nullptr) {
    detail::throw_error(errc::invalid_argument,
                        "share: the buffer is not shareable; make it with allocate<T>(dev, count, kind, shareable), "
                        "or take it from a shareable pool");
  }
  detail::list_allocation(allocation->whole());
  return detail::make_handle(std::move(record), *object, allocation->lease(allocation));
}

/// The signal behind a handle, which is left as it was. Throws `errc::bad_handle`, or `errc::out_of_resources` if the
/// signal has as many holders as it can.
///
/// Unless the handle is `wait_only`, the others get `errc::peer_lost` if this process ends before it drops the signal.
template <device_backend B>
[[nodiscard]] signal attach_signal(const device<B>& dev, const ipc_handle& handle) {
  constexpr const char* call = "attach_signal";
  const detail::handle_record record = detail::open_handle(call, dev, handle, ipc_object::signal);
  auto state = detail::attach_shared_signal(call, dev, detail::object_of(call, record, handle), !record.wait_only);
  if (!record.wait_only && detail::handle_parts::right(handle) == nullptr)  // it came by a transport of the program's
    detail::signal_peers::of(record.source.id)->note_travel(-1, [] {});
  return detail::internals::make<signal>(std::move(state));
}

/// The range behind a handle, which is left as it was. Throws `errc::bad_handle`. Of `T`, only the size is checked.
template <element T, memory_backend B, memory_kind Kind>
  requires shares<B, Kind>
[[nodiscard]] buffer<T, B, Kind> attach_buffer(const device<B>& dev, const ipc_handle& handle, Kind kind,
                                               std::source_location where = std::source_location::current()) {
  constexpr const char* call = "attach_buffer";
  const detail::handle_record record = detail::open_handle(call, dev, handle, ipc_object::buffer);
  detail::expect_field(call, "kind of memory", record.source.kind, Kind::name);
  detail::expect_field(call, "element size", detail::concat(record.element_size), detail::concat(sizeof(T)));
  if (record.source.capacity_bytes == 0) return {};

  auto memory =
      detail::attach_allocation(dev, detail::object_of(call, record, handle), kind, alignof(T), {call, where});
  if (record.lease) {
    const unique_fd& lease = detail::handle_parts::descriptors(handle).back();
    memory = detail::leased_block<B, Kind>::over(call, dev, std::move(memory), lease, *record.lease);
  }
  auto made = detail::internals::make<buffer<T, B, Kind>>(
      std::move(memory), byte_range{.offset = static_cast<std::size_t>(record.offset_bytes),
                                    .size = static_cast<std::size_t>(record.size_bytes)});
  if ((detail::internals::state_of(made).allocation->memory().device_address() + record.offset_bytes) % alignof(T) !=
      0) {
    detail::throw_error(errc::bad_handle, call, ": the handle's range, at offset ", record.offset_bytes,
                        ", is not aligned to the ", alignof(T), " bytes that its elements need");
  }
  return made;
}

}  // namespace hawser
