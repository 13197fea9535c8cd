/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of the module share. It is for a throw-away guest: like the drivers that it imitates, it frees memory
 * that may still be mapped. */
#pragma once

#include <linux/miscdevice.h>
#include <linux/mutex.h>

#include "spy.h"

/* It has no firmware node, so arm64 takes it for a device that is not coherent. */
extern struct device* standin_device;

/* Guards every list and count. */
extern struct mutex standin_lock;
extern struct spy_counts standin_counts;

/* With the lock held. */
void record_sync(u64 address, u64 size, u64 flags);

extern struct miscdevice pin_node, spy_node;

int add_dpu_node(void);
int add_u_dma_buf_nodes(void);
