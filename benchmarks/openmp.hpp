#pragma once

#include <cstddef>

/// The five loops of STREAM, built with `-O3 -march=native -fopenmp`.
namespace openmp {

void copy(std::size_t count, const double* a, double* c);
void scale(std::size_t count, const double* c, double* b, double factor);
void add(std::size_t count, const double* a, const double* b, double* c);
void triad(std::size_t count, const double* b, const double* c, double* a, double factor);
double dot(std::size_t count, const double* a, const double* b);

/// Ends the threads, which would otherwise spin into the next benchmark.
void rest();

}  // namespace openmp
