#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "ipc/suite.hpp"

using namespace std::chrono_literals;
using hawser::listener;
namespace fs = std::filesystem;

namespace {

constexpr uid_t nobody = 65534;

/// Connects as another user to each path that it is sent, advances the signal that it gets, and says what happened.
void connect_as_nobody(const channel& link) {
  expect(::setuid(nobody) == 0);
  for (std::string path; !(path = receive_text(link)).empty();) {
    const outcome result = thrown_by([&] {
      const channel made = channel::connect(path);
      send_text(link, "connected");
      attach_signal(device{}, made.receive()).advance_to(1);
    });
    send_text(link, result.code ? result.code.message() : "served");
  }
}

}  // namespace

TEST_SUITE_BEGIN("listeners");

TEST_CASE_FIXTURE(with_folder, "a listener serves another process, and takes its path with it") {
  peer client{[](const channel& link) { send_text(channel::connect(receive_text(link)), "hello"); }};
  std::optional<listener> door{path};
  CHECK(!door->accept_for(1ms));
  CHECK(!door->accept_until(std::chrono::system_clock::now() + 1ms));
  send_text(client.link, path);
  const channel made = door->accept();
  door.reset();
  CHECK(receive_text(made) == "hello");
  CHECK(made.peer().process == client.id());
  CHECK(fs::is_empty(folder));
  check_refusal(THROWN_BY(channel::connect(path)), errc::no_listener, path.c_str());
}

TEST_CASE_FIXTURE(with_folder, "connecting to a listener whose backlog is full takes no longer than was asked") {
  const listener door{path};
  REQUIRE(::listen(door.native(), 1) == 0);
  int waiting = 0;
  while (channel::try_connect(path)) ++waiting;
  CHECK(waiting > 0);
  CHECK(!channel::connect_for(path, 1ms));
  CHECK(!channel::connect_until(path, std::chrono::system_clock::now() + 1ms));
  static_cast<void>(door.accept());
  CHECK(channel::connect_for(path, 1min));
}

TEST_CASE_FIXTURE(with_folder, "a path that a crash left is taken over, and a live one is not touched") {
  peer server{[](const channel& link) {
    const listener door{receive_text(link)};
    meet(link);
    meet(link);
    expect(!door.try_accept());
    await_fate(link);
  }};
  send_text(server.link, path);
  meet(server.link);
  check_refusal(THROWN_BY(listener{path}), errc::path_in_use, "a live socket");
  meet(server.link);
  meet(server.link);
  server.kill();
  REQUIRE(fs::is_socket(path));
  CHECK(THROWN_BY(channel::connect(path)) == errc::no_listener);
  check_serves(listener{path});
}

TEST_CASE_FIXTURE(with_folder, "another program's socket is live from when it is bound, whatever its type") {
  for (const int type : {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET}) {
    const hawser::unique_fd theirs = bind(type);
    check_refusal(THROWN_BY(listener{path}), errc::path_in_use, "a live socket");
    CHECK(fs::remove(path));
  }
}

TEST_CASE_FIXTURE(with_folder, "no other kind of file is removed") {
  static_cast<void>(bind(SOCK_STREAM));
  std::ofstream{folder + "/file"} << "precious";
  fs::create_directory(folder + "/folder");
  fs::create_symlink(path, folder + "/link");
  REQUIRE(::mkfifo((folder + "/fifo").c_str(), 0600) == 0);
  for (const char* name : {"/file", "/folder", "/folder/", "/link", "/fifo"}) {
    check_refusal(THROWN_BY(listener{folder + name}), errc::path_in_use, "not a socket");
  }
  CHECK(count_entries(folder.c_str()) == 5);
  CHECK(fs::file_size(folder + "/file") == 8);
}

TEST_CASE_FIXTURE(with_folder, "in a folder that another program keeps locked, only a stale path is an obstacle") {
  const hawser::unique_fd locked{::open(folder.c_str(), O_RDONLY)};
  REQUIRE(::flock(locked.get(), LOCK_EX) == 0);
  check_serves(listener{path});
  static_cast<void>(bind(SOCK_SEQPACKET));
  check_refusal(THROWN_BY(listener{path}), errc::path_in_use, "cannot be locked");
}

TEST_CASE_FIXTURE(with_folder, "a listener removes its own file alone, wherever the process has moved to") {
  const fs::path home = fs::current_path();
  fs::current_path(folder);
  std::optional<listener> first{"socket"};
  fs::current_path(home);

  CHECK(succeeds(fork_to([&] { first.reset(); })));
  check_serves(*first);

  SUBCASE("its own") {
    first.reset();
    CHECK(fs::is_empty(folder));
  }
  SUBCASE("not a successor's") {
    fs::remove(path);
    const listener second{path};
    first.reset();
    check_serves(second);
  }
}

TEST_CASE_FIXTURE(with_folder, "a path that cannot be is refused") {
  check_refusal(THROWN_BY(listener{""}), errc::invalid_argument, "empty");
  check_refusal(THROWN_BY(listener{path + '\0' + "x"}), errc::invalid_argument, "null character");
  check_refusal(THROWN_BY(listener{folder + "/missing/socket"}), errc::invalid_argument, "No such file");
  path.resize(108, 'x');
  check_refusal(THROWN_BY(listener{path}), errc::invalid_argument, "108 bytes, and the limit is 107");
  CHECK(THROWN_BY(channel::connect(path)) == errc::invalid_argument);
  path.pop_back();
  listener door{path};
  const listener moved = std::move(door);
  check_serves(moved);
  CHECK(THROWN_BY(door.try_accept()) == errc::invalid_argument);
}

TEST_CASE_FIXTURE(with_folder, "other users are served only on request" * doctest::skip(::geteuid() != 0)) {
  fs::permissions(folder, static_cast<fs::perms>(0755));
  peer stranger{[](const channel& link) { connect_as_nobody(link); }};
  {
    const listener door{path};
    send_text(stranger.link, path);
    CHECK(receive_text(stranger.link) == "permission denied");

    fs::permissions(path, fs::perms::all);
    send_text(stranger.link, path);
    CHECK(receive_text(stranger.link) == "connected");
    check_serves(door);
    CHECK(receive_text(stranger.link) == "channel closed");
  }
  const listener door{path, {.any_user = true}};
  const hawser::signal s{device{}, shareable};
  send_text(stranger.link, path);
  const channel made = door.accept();
  CHECK(made.peer().user == nobody);
  made.send(share(s));
  CHECK(receive_text(stranger.link) == "connected");
  CHECK(receive_text(stranger.link) == "served");
  CHECK(s.value() == 1);
}

TEST_CASE_FIXTURE(with_folder, "every descriptor is close-on-exec") {
  const int earlier = count_inheritable();
  const device dev;
  const listener door{path};
  const auto ends = channel::pair();
  const channel near = channel::connect(path);
  const channel far = door.accept();
  const hawser::signal s{dev, shareable};
  const auto b = hawser::allocate<int>(dev, 1, cached, shareable);
  const std::array handles{share(s), share(s, wait_only), share(b)};
  near.send({}, handles);
  const hawser::message found = far.try_receive().message;
  const hawser::pollable event{attach_signal(device{}, found.handles.at(0)).at(1)};
  const auto attached = attach_buffer<int>(device{}, found.handles.at(2), cached);
  CHECK(holdings::now().descriptors > before.descriptors + 15);
  CHECK(count_inheritable() == earlier);
}

TEST_SUITE_END();
