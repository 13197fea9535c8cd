#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>

/// The five loops of STREAM and some tiled ones, built with `-O3 -march=native -fopenmp`.
namespace openmp {

void copy(std::size_t count, const double* a, double* c);
void scale(std::size_t count, const double* c, double* b, double factor);
void add(std::size_t count, const double* a, const double* b, double* c);
void triad(std::size_t count, const double* b, const double* c, double* a, double factor);
double dot(std::size_t count, const double* a, const double* b);

/// Both add to 256 bins. The first counts in bins that each thread has to itself.
void histogram(std::size_t count, const std::uint8_t* values, unsigned* bins);
void atomic_histogram(std::size_t count, const std::uint8_t* values, unsigned* bins);

/// In tiles of 32 x 32, which divide `n`.
void transpose(std::size_t n, const float* a, float* b);
void product(std::size_t n, const float* a, const float* b, float* c);

/// Binds each thread to a CPU while it lives, as `OMP_PROC_BIND` would for the whole process. Afterwards it ends the
/// threads, which would otherwise spin into the next benchmark.
class bound_team {
 public:
  bound_team();
  bound_team(const bound_team&) = delete;
  bound_team& operator=(const bound_team&) = delete;
  ~bound_team();

 private:
  cpu_set_t cpus_{};
};

}  // namespace openmp
