#include <omp.h>

#include <cstddef>
#include <cstdint>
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

// NOLINTBEGIN(readability-non-const-parameter): it overlooks OpenMP's atomic updates

void histogram(std::size_t count, const std::uint8_t* values, unsigned* bins) {
#pragma omp parallel for schedule(static) reduction(+ : bins[ : 256])
  for (std::size_t i = 0; i < count; ++i) ++bins[values[i]];
}

void atomic_histogram(std::size_t count, const std::uint8_t* values, unsigned* bins) {
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < count; ++i) {
#pragma omp atomic
    ++bins[values[i]];
  }
}

// NOLINTEND(readability-non-const-parameter)

namespace {

constexpr std::size_t side = 32;

template <class Step>
void for_each_cell(Step step) {
  for (std::size_t y = 0; y < side; ++y) {
#pragma omp simd
    for (std::size_t x = 0; x < side; ++x) step(x, y);
  }
}

}  // namespace

void transpose(std::size_t n, const float* a, float* b) {
#pragma omp parallel for collapse(2) schedule(static)
  for (std::size_t top = 0; top < n; top += side) {
    for (std::size_t left = 0; left < n; left += side) {
      float part[side][side + 1];
      for_each_cell([&](std::size_t x, std::size_t y) { part[y][x] = a[((top + y) * n) + left + x]; });
      for_each_cell([&](std::size_t x, std::size_t y) { b[((left + y) * n) + top + x] = part[x][y]; });
    }
  }
}

void product(std::size_t n, const float* a, const float* b, float* c) {
#pragma omp parallel for collapse(2) schedule(static)
  for (std::size_t top = 0; top < n; top += side) {
    for (std::size_t left = 0; left < n; left += side) {
      float part_of_a[side][side];
      float part_of_b[side][side];
      float sums[side][side]{};
      for (std::size_t done = 0; done < n; done += side) {
        for_each_cell([&](std::size_t x, std::size_t y) {
          part_of_a[y][x] = a[((top + y) * n) + done + x];
          part_of_b[y][x] = b[((done + y) * n) + left + x];
        });
        for (std::size_t y = 0; y < side; ++y) {
          for (std::size_t k = 0; k < side; ++k) {
#pragma omp simd
            for (std::size_t x = 0; x < side; ++x) sums[y][x] += part_of_a[y][k] * part_of_b[k][x];
          }
        }
      }
      for_each_cell([&](std::size_t x, std::size_t y) { c[((top + y) * n) + left + x] = sums[y][x]; });
    }
  }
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
