#include <unistd.h>

#include <filesystem>

#include "common.hpp"

namespace compat {
namespace {

TEST_CASE("handles") {
  static_assert(ipc_handle::max_bytes >= 1024 && ipc_handle::max_descriptors >= 4 &&
                ipc_object{3} == ipc_object::counting_signal);
  const device<host> dev;
  const hawser::signal s{dev, shareable_t{}};
  CHECK(attach_signal(dev, share(s)) == s);
  CHECK(!attach_signal(dev, share(s, wait_only_t{wait_only})).may_advance());

  const ints b = allocate<int>(dev, 8, cached, shareable).slice(1, 2);
  const ipc_handle handle = share(b);
  std::vector<unique_fd> files;
  files.emplace_back(unique_fd{::dup(handle.native())}.release());
  CHECK((handle.descriptors().size() == 1 && files[0] && files[0].get() != handle.native()));
  CHECK(attach_buffer<int>(dev, ipc_handle{{handle.bytes().begin(), handle.bytes().end()}, std::move(files)}, cached) ==
        b);
  CHECK(handle.description() == ipc_description{.object = ipc_object::buffer,
                                                .wait_only = false,
                                                .backend = "host",
                                                .device_uuid = dev.uuid(),
                                                .kind = "cached",
                                                .element_size = 4,
                                                .offset_bytes = 4,
                                                .size_bytes = 8});
}

TEST_CASE("channels") {
  static_assert(message::max_bytes >= 65536 && message::max_handles >= 32);
  const ipc_handle handle = share(hawser::signal{device<host>{}, shareable});
  const std::array bytes{std::byte{1}};
  auto [left, right] = channel::pair();
  left.send(handle);
  left.send(bytes, handle);
  left.send(bytes);
  for (const channel_status each :
       {left.try_send(handle), left.try_send(bytes), left.send_for(bytes, {}, 1s), left.send_until(bytes, {}, now())})
    CHECK(each == channel_status::done);
  left.close();

  CHECK(right.receive().description().object == ipc_object::signal);
  const message both = right.receive_message().value_or(message{});
  CHECK((both.bytes.size() == 1 && both.handles.size() == 1));
  const receive_result next = right.try_receive();
  CHECK((next.status == channel_status::done && next.message.handles.empty()));
  for (int i = 0; i < 4; ++i) CHECK(right.receive_for(1s).status == channel_status::done);
  CHECK(right.receive_until(now()).status == channel_status::closed);
  CHECK(channel{unique_fd{::dup(right.native())}}.try_receive().status != channel_status::pending);
  CHECK(channel{}.native() == -1);
}

TEST_CASE("listeners") {
  const std::string path = std::filesystem::temp_directory_path() / ("hawser-compat-" + std::to_string(::getpid()));
  const listener door{path, listener_options{.any_user = false}};
  CHECK((door.native() >= 0 && !door.try_accept() && !door.accept_for(0ms) && !door.accept_until(now())));
  const channel client = channel::connect(path);
  const peer_credentials who = door.accept().peer();
  CHECK((who.process == ::getpid() && who.user == ::geteuid() && who.group == ::getegid()));
}

}  // namespace
}  // namespace compat
