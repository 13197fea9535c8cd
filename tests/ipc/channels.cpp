#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string>
#include <string_view>

#include "ipc/suite.hpp"

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using hawser::channel_status;

namespace {

struct with_channel : with_signal {
  with_channel() { std::tie(left, right) = channel::pair(); }

  void send_raw(std::string_view datagram) const {
    REQUIRE(::send(left.native(), datagram.data(), datagram.size(), 0) == std::ssize(datagram));
  }

  /// Returns how many messages that took.
  [[nodiscard]] int fill() const {
    int count = 0;
    while (left.try_send(bytes(1000)) == channel_status::done) ++count;
    return count;
  }

  channel left;
  channel right;
};

}  // namespace

TEST_SUITE_BEGIN("channels");

TEST_CASE_FIXTURE(with_channel, "messages arrive whole and in order, both ways, from empty to the limits") {
  bytes most(hawser::message::max_bytes);
  std::ranges::generate(most, [next = 0]() mutable { return static_cast<std::byte>(++next % 251); });
  std::vector<hawser::ipc_handle> handles;
  while (handles.size() < hawser::message::max_handles) {
    std::vector<hawser::unique_fd> files(hawser::ipc_handle::max_descriptors);
    for (hawser::unique_fd& each : files) each = memfd(std::ssize(handles), 0);
    handles.emplace_back(bytes(hawser::ipc_handle::max_bytes, static_cast<std::byte>(handles.size())),
                         std::move(files));
  }
  left.send(bytes{});
  left.send(most, handles);
  send_text(right, "back");

  const hawser::receive_result empty = right.try_receive();
  CHECK((empty.status == channel_status::done && empty.message.bytes.empty() && empty.message.handles.empty()));
  const hawser::message full = right.try_receive().message;
  CHECK(full.bytes == most);
  REQUIRE(full.handles.size() == handles.size());
  for (std::size_t i = 0; i < handles.size(); ++i) {
    CHECK(bytes_of(full.handles[i]) == bytes_of(handles[i]));
    CHECK(std::ranges::count(full.handles[i].descriptors(), static_cast<off_t>(i),
                             [](const hawser::unique_fd& file) { return ::lseek(file.get(), 0, SEEK_END); }) == 4);
  }
  CHECK(receive_text(left) == "back");
}

TEST_CASE_FIXTURE(with_channel, "a message beyond a limit is refused, and nothing is sent") {
  const auto refused = [](const outcome& result, const char* reason) {
    check_refusal(result, errc::invalid_argument, reason);
  };
  refused(THROWN_BY(left.send(bytes(65537))), "65537 bytes in a message, and the limit is 65536");
  refused(THROWN_BY(left.send({}, std::vector<hawser::ipc_handle>(33))),
          "33 handles in a message, and the limit is 32");
  refused(THROWN_BY(left.send(hawser::ipc_handle{bytes(1025), {}})), "1025 bytes in a handle");
  refused(THROWN_BY(left.send(hawser::ipc_handle{bytes(1), std::vector<hawser::unique_fd>(5)})), "5 descriptors");
  refused(THROWN_BY(left.send(hawser::ipc_handle{bytes(1), std::vector<hawser::unique_fd>(1)})), "not open");
  refused(THROWN_BY(left.send(hawser::ipc_handle{})), "empty");
  CHECK(right.try_receive().status == channel_status::pending);
}

TEST_CASE_FIXTURE(with_channel, "version 1 of a message is as documented") {
  constexpr std::string_view version_1 =
      "HAWSERMS\1\0\0\0"
      "\1\0\0\0"
      "\0\0\0\0\2\0\0\0hi"
      "\3\0\0\0abc"sv;
  send_raw(version_1);
  const hawser::message found = right.try_receive().message;
  CHECK(text_of(found) == "abc");
  CHECK(bytes_of(found.handles.at(0)) == bytes{std::byte{'h'}, std::byte{'i'}});

  right.send(found.bytes, found.handles);
  std::array<char, 100> sent{};
  const auto size = static_cast<std::size_t>(::recv(left.native(), sent.data(), sent.size(), 0));
  CHECK(std::string_view{sent.data(), size} == version_1);
}

TEST_CASE_FIXTURE(with_channel, "a damaged message is an error, and the stream goes on after it") {
  const std::string huge(150'000, 'x');
  for (const auto& [datagram, reason] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"", "truncated"},
           {"hello", "foreign"},
           {huge, "foreign: it has 150000 bytes"},
           {"HAWSERMS\2\0\0\0"sv, "newer version 2"},
           {"HAWSERMS\1\0\0\0\x21\0\0\0"sv, "33 handles"},
           {"HAWSERMS\1\0\0\0\1\0\0\0\1\0\0\0\1\0\0\0x\0\0\0\0"sv, "more than 0 descriptors"},
           {"HAWSERMS\1\0\0\0\0\0\0\0\xff\xff\xff\xff"sv, "truncated"},
           {"HAWSERMS\1\0\0\0\0\0\0\0\0\0\0\0x"sv, "follow its end"}}) {
    send_raw(datagram);
    send_text(left, "next");
    check_refusal(THROWN_BY(right.receive_message()), errc::bad_handle, reason);
    CHECK(receive_text(right) == "next");
  }
}

TEST_CASE_FIXTURE(with_channel, "descriptors that come with a damaged message are closed, however many") {
  const hawser::ipc_handle handle = share(s);
  for (const std::size_t count : {1U, 130U, 200U}) {
    hawser::detail::datagram out = hawser::detail::encode_message("", {}, {});
    std::vector<std::byte> control(CMSG_SPACE(count * sizeof(int)));
    const cmsghdr part{.cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(control.data(), &part, sizeof part);
    std::memcpy(&control[CMSG_LEN(0)], std::vector(count, handle.native()).data(), count * sizeof(int));
    iovec body{out.bytes.data(), out.bytes.size()};
    msghdr header{};
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    REQUIRE(::sendmsg(left.native(), &header, 0) > 0);
    check_refusal(THROWN_BY(right.try_receive()), errc::bad_handle, "belong to no handle");
  }
}

TEST_CASE_FIXTURE(with_channel, "a message that cannot be taken just now stays in the channel") {
  left.send(bytes(3), {share(s), share(s)});
  check_refusal(THROWN_BY(right.receive()), errc::invalid_argument, "3 bytes and 2 handles");
  check_refusal(limited(RLIMIT_NOFILE, 0, [&] { static_cast<void>(right.try_receive()); }), errc::out_of_resources,
                "ulimit -n");
  CHECK(attach_signal(dev, right.try_receive().message.handles.at(1)) == s);
}

TEST_CASE_FIXTURE(with_channel, "the stream ends after what was sent, even if the sender left messages unread") {
  send_text(right, "never read");
  send_text(left, "last");
  left.close();
  CHECK(receive_text(right) == "last");
  CHECK(readable(right.native()));
  CHECK(!right.receive_message());
  CHECK(right.try_receive().status == channel_status::closed);
  CHECK(right.receive_for(1h).status == channel_status::closed);
  CHECK(THROWN_BY(right.receive()) == errc::channel_closed);
  CHECK(THROWN_BY(right.send(share(s))) == errc::channel_closed);
  CHECK(right.try_send(share(s)) == channel_status::closed);
  CHECK(THROWN_BY(left.try_receive()) == errc::invalid_argument);
  CHECK(THROWN_BY(left.send(bytes{})) == errc::invalid_argument);
}

TEST_CASE_FIXTURE(leak_check, "a last message is not lost in a race with the end") {
  for (int round = 0; round < 1000; ++round) {
    auto ends = channel::pair();
    const std::jthread sender{[&ends] { send_text(ends.first, "last"), ends.first.close(); }};
    hawser::receive_result result;
    while (result.status == channel_status::pending) result = ends.second.try_receive(), std::this_thread::yield();
    REQUIRE(text_of(result.message) == "last");
  }
}

TEST_CASE_FIXTURE(with_channel, "timed forms last their time, and a full channel loses nothing") {
  CHECK(!readable(right.native()));
  const auto start = std::chrono::steady_clock::now();
  CHECK(right.receive_for(3ms).status == channel_status::pending);
  CHECK(right.receive_until(std::chrono::system_clock::now() + 3ms).status == channel_status::pending);
  const int queued = fill();
  CHECK(left.send_for({}, share(s), 3ms) == channel_status::pending);
  CHECK(left.send_until({}, {}, std::chrono::steady_clock::now() + 3ms) == channel_status::pending);
  CHECK(std::chrono::steady_clock::now() - start >= 12ms);

  const sleeping_thread sender{[&] { left.send(share(s)); }};
  CHECK(!sender.ended());
  for (int i = 0; i < queued; ++i)
    CHECK(right.receive_until(std::chrono::sys_seconds::max()).message.bytes.size() == 1000);
  CHECK(attach_signal(dev, right.receive()) == s);
}

TEST_CASE_FIXTURE(with_channel, "the end of the stream wakes a sender and a receiver, and POSIX signals do not") {
  struct sigaction interrupt{};
  struct sigaction previous{};
  interrupt.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &interrupt, &previous);
  REQUIRE(fill() > 0);
  sleeping_thread sender{[&] { CHECK(THROWN_BY(left.send(bytes{})) == errc::channel_closed); }};
  sleeping_thread receiver{[&] { CHECK(left.receive_for(1h).status == channel_status::closed); }};
  for (int i = 0; i < 20; ++i) {
    sleeping_thread& target = i % 2 == 0 ? sender : receiver;
    ::pthread_kill(target.native(), SIGUSR1);
    target.wait_until_asleep();
  }
  CHECK((!sender.ended() && !receiver.ended()));
  right.close();
  sender.join();
  receiver.join();
  ::sigaction(SIGUSR1, &previous, nullptr);
}

TEST_CASE_FIXTURE(with_channel, "many threads may send and receive, and each message arrives once") {
  constexpr std::size_t count = 1000;
  std::array<std::atomic<int>, 2 * count> arrivals{};
  on_threads(4, [&](std::size_t side) {
    for (std::size_t i = 0; i < count; ++i) {
      if (side < 2) {
        send_text(left, std::to_string((side * count) + i));
      } else {
        ++arrivals.at(std::stoul(receive_text(right)));
      }
    }
  });
  CHECK(std::ranges::all_of(arrivals, [](const std::atomic<int>& each) { return each == 1; }));
}

TEST_CASE_FIXTURE(with_channel, "a receiver that takes only handles loses no other receiver's messages") {
  constexpr int count = 2000;
  const hawser::ipc_handle handle = share(s, hawser::wait_only);
  const auto take_handles = [this] {
    while (!(THROWN_BY(right.receive()) == errc::channel_closed)) {
    }
  };
  const pid_t child = fork_to([&] { left.close(), take_handles(); });
  int texts = 0;
  on_threads(3, [&](std::size_t role) {
    if (role == 0) return take_handles();
    if (role == 1) {
      while (const auto next = right.receive_message()) texts += next->bytes.empty() ? 0 : 1;
      return;
    }
    for (int i = 0; i < count; ++i) left.send(handle), send_text(left, "text");
    left.close();
  });
  CHECK(succeeds(child));
  CHECK(texts == count);
}

TEST_CASE_FIXTURE(with_channel, "a channel can be made from the right kind of socket alone, and knows its peer") {
  const channel copy{hawser::unique_fd{::dup(right.native())}};
  send_text(left, "hello");
  CHECK(receive_text(copy) == "hello");
  CHECK(::fcntl(copy.native(), F_GETFD) == FD_CLOEXEC);
  CHECK((copy.peer().process == ::getpid() && copy.peer().user == ::geteuid() && copy.peer().group == ::getegid()));
  for (const int fd :
       {-1, ::socket(AF_UNIX, SOCK_STREAM, 0), ::socket(AF_UNIX, SOCK_SEQPACKET, 0), ::open("/dev/null", O_RDWR)}) {
    check_refusal(THROWN_BY(channel{hawser::unique_fd{fd}}), errc::invalid_argument, "SOCK_SEQPACKET");
  }
}

TEST_SUITE_END();
