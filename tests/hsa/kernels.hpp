#pragma once

// The types that kernels.hip takes by value.

struct padded {
  char first;
  double second;
};

struct bulk {
  static constexpr int size = 900;

  int items[size];
};
