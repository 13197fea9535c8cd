// A board's dma-bufs and devices, as a test plays them.

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <span>
#include <stop_token>
#include <string>
#include <thread>

#include "checked/fixture.hpp"

namespace {

struct with_board : with_checks {
  using mode = hawser::access_mode;

  static void play_camera(int dma_buf, std::size_t offset, int value) {
    REQUIRE(::pwrite(dma_buf, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value);
  }

  static int seen_by_device(int dma_buf, std::size_t offset) {
    int value = 0;
    REQUIRE(::pread(dma_buf, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value);
    return value;
  }

  /// Writes twice its input's first element to its output's.
  void play_accelerator(const hawser::device_range& from, const hawser::device_range& to) const {
    int value = 0;
    hawser::read_physical(dev, from.address.value_or(0), std::as_writable_bytes(std::span{&value, 1}));
    value *= 2;
    hawser::write_physical(dev, to.address.value_or(0), std::as_bytes(std::span{&value, 1}));
  }

  hawser::queue<backend> ordered{dev};
  hawser::unique_fd camera = hawser::detail::make_sealed_file("test", "camera", 8192);
};

}  // namespace

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_board, "a call_device is the device's access, from its own thread or another") {
  const hawser::unique_fd interrupt{::eventfd(0, EFD_CLOEXEC)};
  std::jthread accelerator;
  ordered.call([](int* values) { values[0] = 5; }, inout(b));
  ordered.call_device([&](std::stop_token /*token*/, hawser::device_range from,
                          hawser::device_range to) { play_accelerator(from, to); },
                      in(b), out(result));
  ordered.call_device(
      [&](hawser::device_range from, hawser::device_range to) {
        accelerator = std::jthread{[&, from, to] { play_accelerator(from, to), ::eventfd_write(interrupt.get(), 1); }};
        return hawser::point_from_fd(interrupt.get());
      },
      in(result), out(b.slice(40, 8)));
  CHECK(b.read()[40] == 20);
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_board, "a device that writes what it was lent to read is found") {
  const auto drive = [&](hawser::device_range from) { play_accelerator(from, from); };
  ordered.call_device(drive, in(b)).wait();
  const hawser::loan lent = lend(b, mode::read);
  q.copy(b, result);
  let_run(q.last_point());
  play_accelerator(lent.range(), lent.range());
  CHECK(report().find("race") != std::string::npos);
}

TEST_CASE_FIXTURE(with_board, "a device's range has a view's place and rows") {
  const hawser::loan lent = lend(b.view(hawser::range{6, 8}, 8).crop({1, 2}, hawser::range{3, 2}), mode::read);
  CHECK(lent.range().address == b.physical_address(17));
  CHECK(lent.range().offset == 68);
  CHECK(lent.range().size_bytes == 44);
  CHECK(lent.range().layout.row_pitch == 32);
  CHECK(seen_by_device(lent.range().dma_buf.value_or(-1), 68) == 1);
  CHECK(!lend(numbers{}, mode::write).range().address);

  const auto plain = hawser::allocate<int>(hawser::device<hawser::host_backend>{}, 1, hawser::cached);
  const hawser::loan nowhere = lend(plain, mode::write);
  CHECK((!nowhere.range().address && !nowhere.range().dma_buf));
}

TEST_CASE_FIXTURE(with_board, "a memfd stands for a dma-buf, and holds what devices see") {
  const auto luma = hawser::import_dma_buf<int>(dev, camera.get(), hawser::cached);
  const auto chroma = hawser::import_dma_buf<int>(dev, camera.get(), hawser::cached).slice(1024, 1024);
  {
    const hawser::loan lent = lend(luma, mode::write);
    play_camera(lent.range().dma_buf.value_or(-1), 0, 7);
  }
  {
    const auto to = chroma.write();
    const auto from = luma.read(0, 1024);
    to[0] = from[0] + 1;
    CHECK(seen_by_device(camera.get(), 4096) == 0);
  }
  CHECK(seen_by_device(camera.get(), 4096) == 8);

  const hawser::dma_buf exported = export_dma_buf(b.slice(3, 1));
  play_camera(exported.fd.get(), exported.offset, 9);
  CHECK(contents(b.slice(2, 2)) == ints{1, 9});
  CHECK(THROWN_BY(hawser::import_dma_buf<int>(dev, hawser::unique_fd{::eventfd(0, EFD_CLOEXEC)}.get(),
                                              hawser::cached)) == errc::bad_handle);
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_board, "a camera writes to what the CPU may only read") {
  const hawser::unique_fd read_only{
      ::open(("/proc/self/fd/" + std::to_string(camera.get())).c_str(), O_RDONLY | O_CLOEXEC)};
  CHECK(THROWN_BY(hawser::import_dma_buf<int>(dev, read_only.get(), hawser::cached)) == errc::bad_handle);
  const auto frame = hawser::import_dma_buf<const int>(dev, read_only.get(), hawser::cached);
  const int* const raw = frame.data();
  hawser::loan lent = lend(frame, mode::write);
  play_camera(camera.get(), 4, 7);
  lent.close();
  CHECK(raw[1] == 7);
  CHECK(frame.read()[1] == 7);
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_board, "loans wait for guards and for each other, and guards for loans") {
  hawser::loan lent = lend(b.slice(0, 8), mode::write);
  lend(b.slice(8, 8), mode::write).close();  // devices may share a line
  CHECK(THROWN_BY(lend(b, mode::read)) == errc::invalid_argument);
  sleeping_thread reader{[&] { CHECK(b.read(8, 1)[0] == 1); }};
  CHECK(!reader.ended());
  lent.close();
  reader.join();

  auto view = b.write();
  view[0] = 6;
  CHECK(seen_by_device(lend(b, mode::read).range().dma_buf.value_or(-1), 0) == 6);
  CHECK(THROWN_BY(lend(b, mode::write)).mentions("conflicts with the write at "));
  sleeping_thread lender{[&] { lend(b, mode::write).close(); }};
  CHECK(!lender.ended());
  view.close();
  lender.join();
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_board, "every frame goes back to the camera, with no trace of a failure") {
  std::vector<numbers> frames;
  std::vector<hawser::loan> loans(5);
  while (frames.size() < loans.size()) frames.push_back(holding(dev, ints(4)));
  std::atomic<int> given_back{0};
  const gate held{ordered};
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto give_back = [&, i] {
      loans[i] = lend(frames[i], mode::write);
      ++given_back;
    };
    ordered.call([i](int* /*frame*/) { i == 1 ? throw_boom() : void(); },
                 inout(hawser::on_release(frames[i], give_back)));
  }
  CHECK(given_back == 0);
  held.open();
  CHECK(THROWN_BY(ordered.finish()) == "boom");
  CHECK(given_back == 5);
  loans.clear();
  for (const numbers& each : frames) CHECK(contents(each) == ints(4));
  CHECK(report().empty());
}

TEST_SUITE_END();
