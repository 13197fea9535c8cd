#pragma once

// Opening and choosing devices, and the kinds of their memory.

#include <hawser/device/device.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/properties.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/device/with_backend.hpp>
