// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/amdp2ptest, with ordinary memory in place of a GPU's. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "standin.h"

/* A GPU's pages may be larger than the CPU's. */
static uint pin_page_size = PAGE_SIZE;
module_param(pin_page_size, uint, 0644);

/* How all three requests start. The page size follows. */
struct extent {
  u64 address, size;
};

#define GET_PAGE_SIZE _IOWR('A', 1, void*)
#define GET_PAGES _IOWR('A', 2, void*)
#define PUT_PAGES _IOW('A', 3, void*)

struct pin {
  struct list_head link;
  struct file* owner;
  struct extent range;
  struct page* pages[];
};

static LIST_HEAD(pins);

static long get_pages(struct file* file, struct extent range) {
  const int wanted = range.size >> PAGE_SHIFT;
  struct pin* made;
  int got;

  if (range.size == 0 || range.size > SZ_1G || !IS_ALIGNED(range.address | range.size, pin_page_size)) return -EFAULT;
  made = kvzalloc(struct_size(made, pages, wanted), GFP_KERNEL);
  if (!made) return -ENOMEM;
  got = pin_user_pages_fast(range.address, wanted, FOLL_WRITE | FOLL_LONGTERM, made->pages);
  if (got != wanted) {
    if (got > 0) unpin_user_pages(made->pages, got);
    kvfree(made);
    return -EFAULT;
  }
  made->owner = file;
  made->range = range;
  mutex_lock(&standin_lock);
  list_add(&made->link, &pins);
  ++standin_counts.pins;
  mutex_unlock(&standin_lock);
  return 0;
}

/* Undoes every pin of exactly this range, or of any if it is null. */
static void put_pages(struct file* file, const struct extent* range) {
  struct pin *each, *next;

  mutex_lock(&standin_lock);
  list_for_each_entry_safe(each, next, &pins, link) {
    if (each->owner != file || (range && memcmp(range, &each->range, sizeof(*range)) != 0)) continue;
    unpin_user_pages_dirty_lock(each->pages, each->range.size >> PAGE_SHIFT, true);
    list_del(&each->link);
    kvfree(each);
    --standin_counts.pins;
    standin_counts.puts += range != NULL;
  }
  mutex_unlock(&standin_lock);
}

static long control(struct file* file, unsigned int code, unsigned long argument) {
  u64 __user* const words = (u64 __user*)argument;
  struct extent range;

  if (code != GET_PAGE_SIZE && code != GET_PAGES && code != PUT_PAGES) return -EINVAL;
  if (copy_from_user(&range, words, sizeof(range))) return -EFAULT;
  if (code == GET_PAGE_SIZE) return put_user((u64)pin_page_size, &words[2]);
  if (code == GET_PAGES) return get_pages(file, range);
  put_pages(file, &range);
  return 0;
}

/* From the first page of the newest pin that holds the address, whatever the address. */
static int map(struct file* file, struct vm_area_struct* area) {
  const unsigned long size = area->vm_end - area->vm_start;
  const u64 address = (u64)area->vm_pgoff << PAGE_SHIFT;
  unsigned long at;
  struct pin* each;
  int result = -EINVAL;

  mutex_lock(&standin_lock);
  list_for_each_entry(each, &pins, link) {
    if (each->owner != file || address < each->range.address) continue;
    if (address + size > each->range.address + each->range.size) continue;
    for (at = 0, result = 0; at < size && result == 0; at += PAGE_SIZE) {
      result = remap_pfn_range(area, area->vm_start + at, page_to_pfn(each->pages[at >> PAGE_SHIFT]), PAGE_SIZE,
                               area->vm_page_prot);
    }
    break;
  }
  mutex_unlock(&standin_lock);
  return result;
}

static int release(struct inode* inode, struct file* file) {
  put_pages(file, NULL);
  return 0;
}

static const struct file_operations operations = {.unlocked_ioctl = control, .mmap = map, .release = release};
struct miscdevice pin_node = {.minor = MISC_DYNAMIC_MINOR, .name = "amdp2ptest", .fops = &operations};
