#include <omp.h>

#include <cstddef>
#include <utility>

#include "openmp.hpp"

namespace openmp {

void copy(std::size_t count, const double* a, double* c) {
#pragma omp parallel for simd schedule(static)
  for (std::size_t i = 0; i < count; ++i) c[i] = a[i];
}

void scale(std::size_t count, const double* c, double* b, double factor) {
#pragma omp parallel for simd schedule(static)
  for (std::size_t i = 0; i < count; ++i) b[i] = factor * c[i];
}

void add(std::size_t count, const double* a, const double* b, double* c) {
#pragma omp parallel for simd schedule(static)
  for (std::size_t i = 0; i < count; ++i) c[i] = a[i] + b[i];
}

void triad(std::size_t count, const double* b, const double* c, double* a, double factor) {
#pragma omp parallel for simd schedule(static)
  for (std::size_t i = 0; i < count; ++i) a[i] = b[i] + (factor * c[i]);
}

double dot(std::size_t count, const double* a, const double* b) {
  double sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

bound_team::bound_team() {
  ::sched_getaffinity(0, sizeof cpus_, &cpus_);
#pragma omp parallel
  {
    cpu_set_t own{};
    int rank = 0;
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &cpus_) && std::exchange(rank, rank + 1) == omp_get_thread_num()) CPU_SET(cpu, &own);
    }
    ::sched_setaffinity(0, sizeof own, &own);
  }
}

bound_team::~bound_team() {
  omp_pause_resource_all(omp_pause_soft);
  ::sched_setaffinity(0, sizeof cpus_, &cpus_);
}

}  // namespace openmp
