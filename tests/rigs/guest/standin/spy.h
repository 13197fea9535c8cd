/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* /dev/standin, through which a test sees what the kernel did. No real driver has these requests. */
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

/* The page-table entry at an address of the caller's; 0 if there is none. */
struct spy_page {
  __u64 address, entry;
};

/* A dma-buf as a device's driver sees it: the bus address of its first piece, and how many pieces there are. */
struct spy_import {
  __u64 fd, address, pieces;
};

/* The bytes that a sync of the DPU's or of u-dma-buf's acted on, or the flags of a sync of the stand-in's own dma-buf.
 */
struct spy_sync {
  __u64 address, size, flags;
};

#define SPY_MOST_SYNCS 64 /* NOLINT(modernize-macro-to-enum): this is C too */

/* The syncs since the last request for them. `count` also has those that did not fit. */
struct spy_syncs {
  __u64 count;
  struct spy_sync syncs[SPY_MOST_SYNCS];
};

struct spy_counts {
  __u64 dpu_buffers; /* that exist, leaked ones included */
  __u64 pins;        /* that exist */
  __u64 puts;        /* that undid a pin */
  __u64 misuses;     /* a free of what is mapped or does not exist, a start of DNNDK's DPU, or requests that raced */
};

#define SPY_PAGE _IOWR('s', 1, struct spy_page)
#define SPY_IMPORT _IOWR('s', 2, struct spy_import)
#define SPY_SYNCS _IOR('s', 3, struct spy_syncs)
#define SPY_COUNTS _IOR('s', 4, struct spy_counts)

/* Returns the descriptor of a dma-buf of one page, whose syncs are recorded. The argument is its access mode. */
#define SPY_DMA_BUF _IO('s', 5)

/* Makes so many of that dma-buf's next syncs fail with EIO. */
#define SPY_FAIL_SYNCS _IO('s', 6)
