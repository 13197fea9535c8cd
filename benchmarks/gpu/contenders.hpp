#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "../report.hpp"

/// The jobs of a program that has no Google Benchmark, as a GPU machine may not.
struct contenders {
  std::vector<job> jobs;
  std::unordered_map<std::string, std::function<double()>> by_name;  ///< Each returns a time in seconds.
};

/// What the host pays for a command.
void add_submissions(contenders& all);

/// What a device makes of large arrays.
void add_arrays(contenders& all);

/// What it makes of tiles, atomics and views.
void add_tiles(contenders& all);
