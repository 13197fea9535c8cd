#pragma once

// <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian does not ship, for these types alone.
#include <linux/types.h>
