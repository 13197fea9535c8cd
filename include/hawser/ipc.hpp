#pragma once

// Signals and buffers between processes.

#include <hawser/device/shareable.hpp>
#include <hawser/ipc/channel.hpp>
#include <hawser/ipc/description.hpp>
#include <hawser/ipc/handle.hpp>
#include <hawser/ipc/listener.hpp>
#include <hawser/ipc/message.hpp>
#include <hawser/ipc/share.hpp>
