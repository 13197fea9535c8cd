// STREAM's five loops on arrays far beyond the cache. OpenMP works on the same buffers, huge pages and all.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <hawser/hawser.hpp>

#include "openmp.hpp"
#include "support.hpp"

namespace {

using array = hawser::buffer<double, hawser::host_backend, hawser::cached_t>;

constexpr std::size_t elements = std::size_t{1} << 25;
constexpr double factor = 0.5;

struct scale {
  static constexpr bool wide_vectors = true;
  HAWSER_FN void operator()(std::size_t i, const double* c, double* b) const { b[i] = factor * c[i]; }
};

struct add {
  static constexpr bool wide_vectors = true;
  HAWSER_FN void operator()(std::size_t i, const double* a, const double* b, double* c) const { c[i] = a[i] + b[i]; }
};

struct triad {
  static constexpr bool wide_vectors = true;
  HAWSER_FN void operator()(std::size_t i, const double* b, const double* c, double* a) const {
    a[i] = b[i] + (factor * c[i]);
  }
};

struct product {
  static constexpr bool wide_vectors = true;
  HAWSER_FN double operator()(std::size_t i, const double* a, const double* b) const { return a[i] * b[i]; }
};

/// Does not declare that it commutes.
struct ordered_plus {
  static constexpr bool wide_vectors = true;
  HAWSER_FN double operator()(double left, double right) const { return left + right; }
};

struct arrays {
  void reset() {
    q.fill(sum, 0);
    q.fill(a, 1);
    q.fill(b, 2);
    q.fill(c, 6).wait();
  }

  hawser::device<hawser::host_backend> dev;
  hawser::queue<hawser::host_backend> q{dev};
  array a = hawser::allocate<double>(dev, elements, hawser::cached);
  array b = hawser::allocate<double>(dev, elements, hawser::cached);
  array c = hawser::allocate<double>(dev, elements, hawser::cached);
  array sum = hawser::allocate<double>(dev, 1, hawser::cached);
};

/// Every contender gets the same pages, which are touched only if one runs.
arrays& shared_arrays() {
  static arrays all;
  return all;
}

/// Registers both forms of a loop that leaves `expected` in the last element of `result`.
template <class Ours, class Theirs>
void compare(const std::string& job, array arrays::* result, double expected, Ours ours, Theirs theirs) {
  const auto measure = [result, expected](auto loop, bool on_openmp) {
    return [=](benchmark::State& state) {
      arrays& all = shared_arrays();
      all.reset();
      std::optional<openmp::bound_team> team;
      if (on_openmp) team.emplace();
      loop(all);
      while (state.KeepRunning()) loop(all);
      if ((all.*result).read()[(all.*result).size() - 1] != expected) state.SkipWithError("wrong result");
      report_time_each(state, 1);
    };
  };
  contender(job + "/hawser", 3, measure([ours](arrays& all) { ours(all).wait(); }, false));
  contender(job + "/OpenMP", 3, measure(theirs, true));
}

}  // namespace

void register_arrays() {
  const hawser::range all{elements};
  compare(
      "copy", &arrays::c, 1, [](arrays& s) { return s.q.copy(s.a, s.c); },
      [](arrays& s) { openmp::copy(elements, s.a.data(), s.c.data()); });
  compare(
      "scale", &arrays::b, 3, [all](arrays& s) { return s.q.launch(all, scale{}, in(s.c), out(s.b)); },
      [](arrays& s) { openmp::scale(elements, s.c.data(), s.b.data(), factor); });
  compare(
      "add", &arrays::c, 3, [all](arrays& s) { return s.q.launch(all, add{}, in(s.a), in(s.b), out(s.c)); },
      [](arrays& s) { openmp::add(elements, s.a.data(), s.b.data(), s.c.data()); });
  compare(
      "triad", &arrays::a, 5, [all](arrays& s) { return s.q.launch(all, triad{}, in(s.b), in(s.c), out(s.a)); },
      [](arrays& s) { openmp::triad(elements, s.b.data(), s.c.data(), s.a.data(), factor); });
  const auto compare_dot = [all](const char* job, auto op) {
    compare(
        job, &arrays::sum, 2.0 * elements,
        [all, op](arrays& s) { return s.q.reduce(all, out(s.sum), 0, op, product{}, in(s.a), in(s.b)); },
        [](arrays& s) { s.sum.write()[0] = openmp::dot(elements, s.a.data(), s.b.data()); });
  };
  compare_dot("dot", std::plus{});
  compare_dot("ordered dot", ordered_plus{});
}
