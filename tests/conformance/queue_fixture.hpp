#pragma once

#include <hawser/hawser.hpp>

#include "conformance/suite.hpp"

struct with_queue : with_device {
  /// A host function that appends `value` to `order`.
  auto note(int value) {
    return [this, value] { order.push_back(value); };
  }

  ints order;
  decltype(queue_for(dev)) q = queue_for(dev);
};
