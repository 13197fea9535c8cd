// The conformance suite's functors on HSA, and what is special to them there. programs.py runs the skipped cases.

// doctest would name the cases by their lines under Clang 22, and those repeat from file to file.
#define DOCTEST_COUNTER __COUNTER__

#include <dlfcn.h>

#include <cassert>

// NOLINTBEGIN(bugprone-suspicious-include)
#include "conformance/functors.cpp"
#include "conformance/kernels.cpp"
// NOLINTEND(bugprone-suspicious-include)

extern "C" int launch_in_other_file();

namespace {

struct same_name {
  HAWSER_FN void operator()(std::size_t i, int* values) const { values[i] = 1; }
};

/// Its array is too large for registers, and is indexed at run time.
struct on_the_stack {
  HAWSER_FN void operator()(std::size_t i, int* values) const {
    volatile int table[300];
    for (int k = 0; k < 300; ++k) table[k] = k * k;
    values[i] = table[values[i]];
  }
};

struct speaks {
  HAWSER_FN void operator()(std::size_t i, int* values) const {
    printf("item %d has %d\n", static_cast<int>(i), values[i]);
    assert(values[i] != 13);
    ++values[i];
  }
};

int launch_here(const hawser::device<backend>& dev) {
  const auto b = hawser::allocate<int>(dev, 1, hawser::device_local);
  hawser::queue{dev}.launch(range{1}, same_name{}, out(b));
  return contents(b)[0];
}

}  // namespace

TEST_SUITE_BEGIN("functors on hsa");

TEST_CASE_FIXTURE(with_queue, "a launch is one packet in the queue's own ring, written before it returns") {
  const auto b = holding(dev, ints(3));
  q.launch(range{3}, same_name{}, out(b)).wait();
  const std::uint64_t id = ::hsa_queue_load_write_index_relaxed(q.native());
  const hawser::point end = q.launch(range{3}, same_name{}, out(b));
  const auto* const ring = static_cast<const hsa_kernel_dispatch_packet_t*>(q.native()->base_address);
  CHECK(::hsa_queue_load_write_index_relaxed(q.native()) == id + 1);
  CHECK(ring[id % q.native()->size].grid_size_x == 4);
}

TEST_CASE_FIXTURE(with_device, "functors of one name, in two files and a plug-in, each run their own code") {
  CHECK(launch_here(dev) == 1);
  CHECK(launch_in_other_file() == 2);
  for (int load = 0; load < 2; ++load) {
    void* const plugin = ::dlopen(environment("HAWSER_TEST_PLUGIN"), RTLD_NOW);
    REQUIRE(plugin != nullptr);
    CHECK(reinterpret_cast<int (*)()>(::dlsym(plugin, "launch_in_other_file"))() == 2);
    CHECK(::dlclose(plugin) == 0);
  }
  CHECK(launch_here(dev) == 1);
}

TEST_CASE("each GPU runs a functor") {
  for (int ordinal = backend::count(); ordinal-- > 0;) CHECK(launch_here(hawser::device<backend>{ordinal}) == 1);
}

TEST_CASE_FIXTURE(with_queue, "a functor gets its scratch memory") {
  const auto b = holding(dev, ints{3, 299});
  q.launch(range{2}, on_the_stack{}, inout(b));
  CHECK(contents(b) == ints{9, 299 * 299});
}

TEST_CASE_FIXTURE(with_queue, "a range of too many grids is refused, and the queue goes on") {
  const auto b = holding(dev, ints(1));
  CHECK(THROWN_BY(q.launch(range{std::size_t{1} << 38}, same_name{}, out(b))).mentions("more than 32 grids"));
  q.launch(range{1}, same_name{}, out(b));
  CHECK(contents(b) == ints{1});
}

TEST_CASE("only GPU 1 is visible to HIP" * doctest::skip()) {
  CHECK(launch_here(hawser::device<backend>{1}) == 1);
  const outcome hidden = THROWN_BY(launch_here(hawser::device<backend>{0}));
  CHECK((hidden == errc::not_supported && hidden.mentions("HIP_VISIBLE_DEVICES is '1'")));
}

TEST_CASE_FIXTURE(with_queue, "printf" * doctest::skip()) {
  const auto b = holding(dev, ints{0, 0}, hawser::device_local);
  q.launch(range{2}, same_name{}, out(b));
  q.launch(range{2}, speaks{}, inout(b));
  q.launch(range{2}, on_the_stack{}, inout(b));
  CHECK(contents(b) == ints{4, 4});
}

TEST_CASE_FIXTURE(with_queue, "assert" * doctest::skip()) {
  q.launch(range{1}, speaks{}, inout(holding(dev, ints{13}))).wait();
}

TEST_SUITE_END();
