// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "standin.h"

struct device* standin_device;
struct spy_counts standin_counts;
DEFINE_MUTEX(standin_lock);

/* The module cannot be removed, and a failure ends the guest, so nothing is undone. */
static int __init start(void) {
  const struct platform_device_info info = {.name = "standin", .id = PLATFORM_DEVID_NONE, .dma_mask = DMA_BIT_MASK(40)};
  struct platform_device* made = platform_device_register_full(&info);

  if (IS_ERR(made)) return PTR_ERR(made);
  standin_device = &made->dev;
  return misc_register(&pin_node) ?: misc_register(&spy_node) ?: add_dpu_node() ?: add_u_dma_buf_nodes();
}

module_init(start);
MODULE_DESCRIPTION("Stand-ins for the DPU's buffer drivers, u-dma-buf and amdp2ptest");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_IMPORT_NS(DMA_BUF);
