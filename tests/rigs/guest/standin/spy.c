// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <uapi/linux/dma-buf.h>

#include "standin.h"

static struct spy_syncs recorded;
static unsigned long syncs_to_fail;

void record_sync(u64 address, u64 size, u64 flags) {
  if (recorded.count < SPY_MOST_SYNCS) recorded.syncs[recorded.count] = (struct spy_sync){address, size, flags};
  ++recorded.count;
}

static u64 page_entry(struct mm_struct* space, unsigned long address) {
  pud_t* const upper = pud_offset(p4d_offset(pgd_offset(space, address), address), address);
  pmd_t* const middle = pud_table(*upper) ? pmd_offset(upper, address) : NULL;

  return middle && pmd_table(*middle) ? pte_val(*pte_offset_kernel(middle, address)) : 0;
}

static long show_page(struct spy_page __user* argument) {
  u64 address, entry = 0;

  if (get_user(address, &argument->address)) return -EFAULT;
  mmap_read_lock(current->mm);
  if (address < TASK_SIZE && !pgd_none(*pgd_offset(current->mm, address))) entry = page_entry(current->mm, address);
  mmap_read_unlock(current->mm);
  return put_user(entry, &argument->entry);
}

static long look_at(struct dma_buf* buffer, struct spy_import __user* argument) {
  struct dma_buf_attachment* const attachment = dma_buf_attach(buffer, standin_device);
  struct sg_table* table;
  u64 address = 0, pieces = 0;

  if (IS_ERR(attachment)) return PTR_ERR(attachment);
  dma_resv_lock(buffer->resv, NULL);
  table = dma_buf_map_attachment(attachment, DMA_BIDIRECTIONAL);
  if (!IS_ERR(table)) {
    address = sg_dma_address(table->sgl);
    pieces = table->nents;
    dma_buf_unmap_attachment(attachment, table, DMA_BIDIRECTIONAL);
  }
  dma_resv_unlock(buffer->resv);
  dma_buf_detach(buffer, attachment);
  return PTR_ERR_OR_ZERO(table) ?: put_user(address, &argument->address) ?: put_user(pieces, &argument->pieces);
}

static long show_import(struct spy_import __user* argument) {
  struct dma_buf* buffer;
  long result;
  u64 fd;

  if (get_user(fd, &argument->fd)) return -EFAULT;
  buffer = dma_buf_get(fd);
  if (IS_ERR(buffer)) return PTR_ERR(buffer);
  result = look_at(buffer, argument);
  dma_buf_put(buffer);
  return result;
}

static int note_access(u64 edge, enum dma_data_direction way) {
  const u64 mode = (way != DMA_TO_DEVICE ? DMA_BUF_SYNC_READ : 0) | (way != DMA_FROM_DEVICE ? DMA_BUF_SYNC_WRITE : 0);
  int result = 0;

  mutex_lock(&standin_lock);
  if (syncs_to_fail != 0) {
    --syncs_to_fail;
    result = -EIO;
  } else {
    record_sync(0, 0, edge | mode);
  }
  mutex_unlock(&standin_lock);
  return result;
}

static int begin_access(struct dma_buf* buffer, enum dma_data_direction way) {
  return note_access(DMA_BUF_SYNC_START, way);
}
static int end_access(struct dma_buf* buffer, enum dma_data_direction way) {
  return note_access(DMA_BUF_SYNC_END, way);
}
static struct sg_table* map_for_device(struct dma_buf_attachment* to, enum dma_data_direction way) {
  return ERR_PTR(-EOPNOTSUPP);
}
static void unmap_for_device(struct dma_buf_attachment* to, struct sg_table* table, enum dma_data_direction way) {}
static int map_for_cpu(struct dma_buf* buffer, struct vm_area_struct* area) {
  return vm_insert_page(area, area->vm_start, buffer->priv);
}
static void release(struct dma_buf* buffer) { put_page(buffer->priv); }

static const struct dma_buf_ops exporter = {
    .begin_cpu_access = begin_access,
    .end_cpu_access = end_access,
    .map_dma_buf = map_for_device,
    .unmap_dma_buf = unmap_for_device,
    .mmap = map_for_cpu,
    .release = release,
};

static long make_dma_buf(int mode) {
  struct dma_buf_export_info info = {
      .exp_name = "standin", .ops = &exporter, .size = PAGE_SIZE, .flags = mode & O_ACCMODE};
  struct dma_buf* made;
  int fd;

  info.priv = alloc_page(GFP_KERNEL | __GFP_ZERO);
  if (!info.priv) return -ENOMEM;
  made = dma_buf_export(&info);
  if (IS_ERR(made)) return put_page(info.priv), PTR_ERR(made);
  fd = dma_buf_fd(made, O_CLOEXEC);
  if (fd < 0) dma_buf_put(made);
  return fd;
}

/* It copies to the caller outside the lock, since a fault waits for an mmap that waits for the lock. */
static long show_records(unsigned int code, void __user* argument) {
  void* copy;
  long result;

  mutex_lock(&standin_lock);
  copy = kmemdup(code == SPY_SYNCS ? (void*)&recorded : &standin_counts, _IOC_SIZE(code), GFP_KERNEL);
  if (copy && code == SPY_SYNCS) recorded.count = 0;
  mutex_unlock(&standin_lock);
  result = !copy ? -ENOMEM : copy_to_user(argument, copy, _IOC_SIZE(code)) ? -EFAULT : 0;
  kfree(copy);
  return result;
}

static long control(struct file* file, unsigned int code, unsigned long argument) {
  if (code == SPY_PAGE) return show_page((void __user*)argument);
  if (code == SPY_IMPORT) return show_import((void __user*)argument);
  if (code == SPY_DMA_BUF) return make_dma_buf(argument);
  if (code == SPY_SYNCS || code == SPY_COUNTS) return show_records(code, (void __user*)argument);
  if (code != SPY_FAIL_SYNCS) return -ENOTTY;
  mutex_lock(&standin_lock);
  syncs_to_fail = argument;
  mutex_unlock(&standin_lock);
  return 0;
}

static const struct file_operations operations = {.unlocked_ioctl = control, .compat_ioctl = control};
struct miscdevice spy_node = {.minor = MISC_DYNAMIC_MINOR, .name = "standin", .fops = &operations};
