#include <stdexcept>

#include "common.hpp"

namespace compat {
namespace {

struct add {
  HAWSER_FN void operator()(std::size_t i, const int* x, int* y, int more) const { y[i] = x[i] + more; }
  HAWSER_FN void operator()(std::size_t x, std::size_t y, int* all) const { all[(y * 2) + x] += 1; }
  HAWSER_FN int operator()(std::size_t x, std::size_t y, std::size_t z) const { return static_cast<int>(x + y + z); }
};

/// Reads each member that a command has.
struct reader {
  static constexpr bool concurrent = true;

  template <any_command Command, class Next>
  void operator()(Command c, Next next) const {
    constexpr command_kind kind = Command::kind;
    if constexpr (kind == command_kind::launch)
      CHECK((c.range.size() == 4 && sizeof c.function == 1 && std::get<0>(c.arguments).size() == 4));
    if constexpr (kind == command_kind::reduce) CHECK(c.op(c.init, 1) + static_cast<int>(c.result.size()) == 15);
    if constexpr (kind == command_kind::copy) CHECK(c.from.size() == c.to.size());
    if constexpr (kind == command_kind::fill) CHECK((c.value == 1 && c.to.size_bytes() == 16));
    if constexpr (kind == command_kind::wait) CHECK(c.target.value() == 0);
    if constexpr (kind == command_kind::signal) CHECK(c.target.value() < c.value);
    if constexpr (kind == command_kind::marker) CHECK(c.label == c.name());
    if constexpr (requires { c.watch; }) CHECK(!c.watch.reading());
    CHECK((c.accesses().size() <= std::tuple_size_v<std::remove_cvref_t<decltype(c.operands())>> &&
           c.where().line() != 0));
    *kinds += std::string{to_string(kind)} + " ";
    const point& passed = next(std::move(c));
    CHECK(passed.value() != 0);
  }

  std::string* kinds;
};

static_assert(interceptor<logging_interceptor> && concurrent_interceptor<reader> && any_queue<queue<host>>);
static_assert(kernel<add, 2, int*> && term_kernel<add, int, 3> && reduction<std::plus<>, int> &&
              commutative<std::plus<>>);
static_assert(kernel_argument<int> && grid_argument<int> && host_function<void (*)()> && compiled_kernel<void()>);
static_assert(command_for<command::marker, host> && command_kind::call != command_kind::call_native);

TEST_CASE("signals and points") {
  const hawser::signal s{device<host>{}};
  s.advance_to(2);
  const point done = s.at(2);
  const point later = s.at(3);
  CHECK((s.value() == 2 && *s.native() == 2 && s.may_advance() && s == hawser::signal{s} && done == s.at(2) &&
         !done.error()));
  done.wait();
  CHECK((point{}.status() == wait_status::reached && later.wait_for(0ms) == wait_status::pending));
  CHECK(later.wait_until(now()) == wait_status::pending);

  const std::vector both{later, done};
  wait_all({done, done});
  CHECK((wait_all_for(both, 0ms) == wait_status::pending && wait_all_until(both, now()) == wait_status::pending));
  CHECK((wait_any(both) == 1 && wait_any_for(both, 0ms).index == 1));
  CHECK(wait_any_until(both, now()) == wait_result{.status = wait_status::reached, .index = 1});
  pollable event{done};
  event.rearm(later);
  CHECK(event.native() >= 0);
  s.fail(std::make_exception_ptr(std::runtime_error{"no"}));
  CHECK((later.status() == wait_status::failed && to_string(wait_status::peer_lost) == "peer_lost"));
}

TEST_CASE("shapes and arguments") {
  const range shape{2, 3};
  CHECK((range<2>::rank == 2 && shape.extents()[1] == 3 && shape.size() == 6 && shape.where().line() != 0));
  const grid cells{{2, 3}, 64, 16};
  CHECK((cells.blocks() == grid::sizes{2, 3, 1} && cells.threads()[0] == 64 && cells.shared_bytes() == 16 &&
         !cells.empty()));

  const ints b = allocate<int>(device<host>{}, 4, cached);
  const buffer_argument<int, host, cached_t, access_mode::read_write> argument = inout(b);
  static_assert(input_argument<decltype(in(b))> && output_argument<decltype(out(b))> && viewer<cpu_view>);
  static_assert(std::same_as<decltype(in(b))::pointer, const int*> && decltype(in(b))::mode == access_mode::read);
  const buffer_access use = argument.access();
  CHECK((use.allocation != nullptr && use.range.size == 16 && argument.pointer_for<cpu_view>() == b.data()));
}

TEST_CASE("commands, through proxies") {
  const device<host> dev;
  const hawser::signal s{dev};
  const ints x = allocate<int>(dev, 4, cached);
  const ints y = allocate<int>(dev, 4, cached);
  const stopwatch watch;
  std::string kinds;
  std::ostringstream log;
  proxy_queue q{queue{dev, queue_options{.size = 64}}, reader{&kinds}, logging_interceptor{log}};

  q.fill(x, 1);
  q.launch(range{4}, add{}, in(x), out(y), 2);
  q.timed(watch).launch(range{2, 2}, add{}, inout(y));
  q.reduce(range{2, 2, 2}, out(x), 10, std::plus{}, add{});
  q.copy(x.slice(0, 1), y.slice(0, 1));
  q.wait(point{});
  q.signal(s, 1);
  q.call([] {});
  q.call([](int* values, int value) { values[1] = value; }, inout(y), 9);
  q.submit(command::marker{"label"});
  const std::optional<point> last = q.try_submit(command::call{[] {}});
  CHECK(last == q.last_point());
  q.finish();
  CHECK(kinds == "fill launch launch reduce copy wait signal call call marker call ");
  CHECK((std::ranges::equal(y.read(), std::array{22, 9, 4, 4}) && s.value() == 1 && !log.str().empty()));
  const time_span times = watch.reading().value_or(time_span{});
  CHECK((times.end > times.start && times.elapsed() == times.end - times.start));
  CHECK((q.size() == 64 && !q.full() && q.native().size() >= 64));
  q.cancel();
  CHECK(q.last_point().status() == wait_status::failed);
}

TEST_CASE("commands, as values") {
  const device<host> dev;
  const hawser::signal s{dev};
  const ints x = allocate<int>(dev, 4, cached);
  const stopwatch watch;
  queue q{dev};
  q.submit(command::fill{out(x), 1});
  q.submit(command::launch{range{2, 2}, add{}, inout(x)});
  q.submit(command::reduce{range{1, 1, 2}, out(x), 0, std::plus{}, add{}});
  q.submit(command::timed{command::copy{in(x.slice(0, 1)), out(x.slice(3, 1))}, watch});
  q.submit(command::signal{s, 1});
  q.submit(command::wait{s.at(1)}).wait();
  CHECK((std::ranges::equal(x.read(), std::array{1, 2, 2, 1}) && watch.reading()));
  q.cancel();
  CHECK(code_of([&q] { q.finish(); }) == errc::cancelled);
}

}  // namespace
}  // namespace compat
