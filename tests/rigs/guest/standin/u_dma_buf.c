// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The node, the attributes and the export request of the u-dma-buf module, as its manual describes them. There are two
 * buffers. It has no `sync_offset`, `sync_size` or `sync_direction`, so a sync must carry its own range. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "standin.h"

static unsigned int first_mebibytes = 4;
module_param_named(udmabuf0, first_mebibytes, uint, 0444);

/* Without it, this is a module from before it had requests. */
static bool exports = true;
module_param_named(u_dma_buf_exports, exports, bool, 0644);

struct buffer {
  dma_addr_t address;
  size_t size;
  unsigned int sync_mode;
};

struct export_request {
  u64 flags, size, offset, address;
  int fd;
};
#define EXPORT _IOWR('U', 10, struct export_request)

enum { MODE_BITS = 3, NON_CACHED = 1, ALWAYS = 4 };

static struct buffer buffers[2];

static struct buffer* buffer_of(struct file* file) { return &buffers[iminor(file_inode(file))]; }

static int map_part(const struct buffer* part, struct vm_area_struct* area, bool asked_for_uncached) {
  const unsigned int mode = asked_for_uncached || (part->sync_mode & ALWAYS) ? part->sync_mode & MODE_BITS : 0;

  if (area->vm_pgoff + vma_pages(area) > PHYS_PFN(part->size)) return -EINVAL;
  if (mode == NON_CACHED) area->vm_page_prot = pgprot_noncached(area->vm_page_prot);
  if (mode > NON_CACHED) area->vm_page_prot = pgprot_writecombine(area->vm_page_prot);
  return remap_pfn_range(area, area->vm_start, PHYS_PFN(part->address) + area->vm_pgoff, area->vm_end - area->vm_start,
                         area->vm_page_prot);
}

static int map_node(struct file* file, struct vm_area_struct* area) {
  return map_part(buffer_of(file), area, file->f_flags & O_SYNC);
}

static struct sg_table* map_for_device(struct dma_buf_attachment* to, enum dma_data_direction way) {
  const struct buffer* const part = to->dmabuf->priv;
  struct sg_table* const table = kzalloc(sizeof(*table), GFP_KERNEL);

  if (!table || sg_alloc_table(table, 1, GFP_KERNEL)) return kfree(table), ERR_PTR(-ENOMEM);
  sg_set_page(table->sgl, phys_to_page(part->address), part->size, 0);
  sg_dma_address(table->sgl) = part->address;
  sg_dma_len(table->sgl) = part->size;
  return table;
}

static void unmap_for_device(struct dma_buf_attachment* to, struct sg_table* table, enum dma_data_direction way) {
  sg_free_table(table);
  kfree(table);
}

static int map_export(struct dma_buf* exported, struct vm_area_struct* area) {
  return map_part(exported->priv, area, false);
}

static void release_export(struct dma_buf* exported) { kfree(exported->priv); }

static const struct dma_buf_ops exporter = {
    .map_dma_buf = map_for_device, .unmap_dma_buf = unmap_for_device, .mmap = map_export, .release = release_export};

static long control(struct file* file, unsigned int code, unsigned long argument) {
  struct dma_buf_export_info info = {.exp_name = "u-dma-buf", .ops = &exporter};
  const struct buffer* const whole = buffer_of(file);
  struct export_request request;
  struct buffer part = *whole;
  struct dma_buf* made;

  if (code != EXPORT || !exports) return -ENOTTY;
  if (copy_from_user(&request, (void __user*)argument, sizeof(request))) return -EFAULT;
  if (!PAGE_ALIGNED(request.offset | request.size) || request.offset + request.size > whole->size) return -EINVAL;
  if (request.flags & ~(u64)(O_CLOEXEC | O_SYNC | O_ACCMODE)) return -EINVAL;
  request.address = part.address += request.offset;
  info.size = part.size = request.size;
  if (request.flags & O_SYNC) part.sync_mode |= ALWAYS;
  info.flags = request.flags & O_ACCMODE;
  info.priv = kmemdup(&part, sizeof(part), GFP_KERNEL);
  made = info.priv ? dma_buf_export(&info) : ERR_PTR(-ENOMEM);
  if (IS_ERR(made)) return kfree(info.priv), PTR_ERR(made);
  request.fd = dma_buf_fd(made, request.flags & O_CLOEXEC);
  if (request.fd < 0) return dma_buf_put(made), request.fd;
  return copy_to_user((void __user*)argument, &request, sizeof(request)) ? -EFAULT : 0;
}

/* It is recorded with the direction, and 4 more if it is for the CPU. */
static ssize_t sync(struct device* node, const char* text, size_t length, bool for_cpu) {
  const struct buffer* const whole = dev_get_drvdata(node);
  u64 request, offset, size;

  if (kstrtou64(text, 0, &request)) return -EINVAL;
  offset = request >> 32;
  size = request & 0xFFFFFFF0;
  if (size == 0 || offset + size > whole->size) return -EINVAL;
  mutex_lock(&standin_lock);
  record_sync(whole->address + offset, size, ((request >> 2) & 3) | (for_cpu ? 4 : 0));
  mutex_unlock(&standin_lock);
  return length;
}

static ssize_t sync_for_cpu_store(struct device* node, struct device_attribute* own, const char* text, size_t length) {
  return sync(node, text, length, true);
}
static ssize_t sync_for_device_store(struct device* node, struct device_attribute* own, const char* text,
                                     size_t length) {
  return sync(node, text, length, false);
}
static ssize_t sync_mode_store(struct device* node, struct device_attribute* own, const char* text, size_t length) {
  return kstrtouint(text, 0, &((struct buffer*)dev_get_drvdata(node))->sync_mode) ?: length;
}
static ssize_t sync_mode_show(struct device* node, struct device_attribute* own, char* text) {
  return sysfs_emit(text, "%u\n", ((struct buffer*)dev_get_drvdata(node))->sync_mode);
}
static ssize_t phys_addr_show(struct device* node, struct device_attribute* own, char* text) {
  return sysfs_emit(text, "%pad\n", &((struct buffer*)dev_get_drvdata(node))->address);
}
static ssize_t size_show(struct device* node, struct device_attribute* own, char* text) {
  return sysfs_emit(text, "%zu\n", ((struct buffer*)dev_get_drvdata(node))->size);
}

static DEVICE_ATTR_WO(sync_for_cpu);
static DEVICE_ATTR_WO(sync_for_device);
static DEVICE_ATTR_RW(sync_mode);
static DEVICE_ATTR_RO(phys_addr);
static DEVICE_ATTR_RO(size);
static struct attribute* node_attrs[] = {&dev_attr_sync_for_cpu.attr, &dev_attr_sync_for_device.attr,
                                         &dev_attr_sync_mode.attr,    &dev_attr_phys_addr.attr,
                                         &dev_attr_size.attr,         NULL};
ATTRIBUTE_GROUPS(node);

static const struct file_operations operations = {.unlocked_ioctl = control, .compat_ioctl = control, .mmap = map_node};

int add_u_dma_buf_nodes(void) {
  struct class* const nodes = class_create(THIS_MODULE, "u-dma-buf");
  const int major = register_chrdev(0, "u-dma-buf", &operations);
  int i, result = PTR_ERR_OR_ZERO(nodes) ?: min(major, 0);

  for (i = 0; result == 0 && i < ARRAY_SIZE(buffers); ++i) {
    struct buffer* const made = &buffers[i];

    made->size = i == 0 ? (size_t)first_mebibytes << 20 : SZ_64K;
    made->sync_mode = NON_CACHED;
    if (!dma_alloc_coherent(standin_device, made->size, &made->address, GFP_KERNEL)) return -ENOMEM;
    result =
        PTR_ERR_OR_ZERO(device_create_with_groups(nodes, NULL, MKDEV(major, i), made, node_groups, "udmabuf%d", i));
  }
  return result;
}
