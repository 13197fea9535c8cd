// Heat spreads around a ring that is split among MPI's ranks, and one report says where their time went.
//
//   mpicxx -std=c++20 -O2 -Iinclude examples/halo_exchange.cpp -o halo_exchange
//   mpirun -n 4 ./halo_exchange [--imbalance] [--json]
//
// With --imbalance, rank 0 dawdles in each step, and the report shows the others waiting for it.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <exception>
#include <functional>
#include <iostream>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include <hawser/hawser.hpp>
#include <hawser/interop/mpi.hpp>
#include <hawser/monitor.hpp>

namespace {

constexpr std::size_t cells = 100'000;  // on each rank, between two halo cells
constexpr int steps = 100;

struct diffuse {
  HAWSER_FN void operator()(std::size_t i, const double* before, double* after) const {
    after[i] = (before[i] + before[i + 1] + before[i + 2]) / 3;
  }
};

struct cell {
  HAWSER_FN double operator()(std::size_t i, const double* heat) const { return heat[i]; }
};

/// Returns whether the ring has as much heat in the end as it began with.
bool solve(hawser::monitor<>& m, int rank, int ranks, bool dawdles) {
  const hawser::device<hawser::default_backend> dev{rank % hawser::default_backend::count()};
  m.watch(dev);
  hawser::proxy_queue q{hawser::queue{dev}, m.interceptor()};
  auto heat = hawser::allocate<double>(dev, cells + 2, hawser::device_local);
  auto next = hawser::allocate<double>(dev, cells + 2, hawser::device_local);
  q.fill(heat, 0);
  q.fill(heat.slice(1, 1), 1);

  const auto region = m.region("solve");
  const std::array neighbours{(rank + ranks - 1) % ranks, (rank + 1) % ranks};
  for (int step = 0; step < steps; ++step) {
    if (dawdles) std::this_thread::sleep_for(std::chrono::milliseconds{3});
    for (const int side : {0, 1}) {
      double edge = 0;
      heat.copy_to_host({&edge, 1}, side == 0 ? 1 : cells);
      {
        const auto talking = m.in_communication();
        MPI_Sendrecv_replace(&edge, 1, MPI_DOUBLE, side == 0 ? neighbours[0] : neighbours[1], side,
                             side == 0 ? neighbours[1] : neighbours[0], side, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
      heat.copy_from_host({&edge, 1}, side == 0 ? cells + 1 : 0);
    }
    q.launch(hawser::range{cells}, diffuse{}, in(heat), out(next.slice(1, cells)));
    std::swap(heat, next);
  }

  double sum = 0;
  q.reduce(hawser::range{cells}, out(next), 0, std::plus{}, cell{}, in(heat.slice(1, cells)));
  next.copy_to_host({&sum, 1});
  const auto talking = m.in_communication();
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return std::abs(sum - ranks) < 1e-9;
}

}  // namespace

int main(int argc, char** argv) try {
  int granted = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto given = [&](std::string_view flag) { return std::find(argv + 1, argv + argc, flag) != argv + argc; };

  hawser::monitor m;
  const bool conserved = solve(m, rank, ranks, given("--imbalance") && rank == 0);
  const hawser::region_report all = hawser::mpi::reduce(m, "solve", MPI_COMM_WORLD);
  if (rank == 0 && given("--json")) write_json(std::cout, all);
  if (rank == 0 && !given("--json")) std::cout << all;
  MPI_Finalize();
  return conserved ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << "halo_exchange: " << failure.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
