// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The buffer requests of each driver that has been /dev/dpu or /dev/dpcma, with their faults. The parameter `dpu`
 * chooses one, and may be written while none of its files is open. */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "standin.h"

enum edition { EARLIER, LATER, IOMMU, DPCMA, DNNDK, NONE };
static const char* const names[] = {"earlier", "later", "iommu", "dpcma", "dnndk", "none"};
static enum edition edition;

/* IOMMU is the later driver, with addresses that are this much above the physical ones. */
#define IOMMU_SHIFT SZ_16M

struct create_request {
  u64 size, address, capacity;
};
struct sync_request {
  u64 address, size;
  s32 direction;
};
enum { TO_DEVICE, TO_CPU };

#define CREATE _IOWR('D', 1, void*)
#define FREE _IOWR('D', 2, void*)
#define SYNC _IOWR('D', 3, void*)

struct buffer {
  struct list_head link;
  struct file* owner; /* null once it has leaked */
  u64 address, size;
  dma_addr_t physical;
  void* cpu;
};

static LIST_HEAD(buffers);

static bool is_later(void) { return edition == LATER || edition == IOMMU; }

/* Any file's, if `owner` is null. */
static struct buffer* holding(struct file* owner, u64 address, u64 size) {
  struct buffer* each;

  list_for_each_entry(each, &buffers, link) {
    const u64 span = PAGE_ALIGN(each->size);

    if (owner && each->owner != owner) continue;
    if (address >= each->address && size <= span && address - each->address <= span - size) return each;
  }
  return NULL;
}

static void drop(struct buffer* old) {
  dma_free_coherent(standin_device, old->size, old->cpu, old->physical);
  list_del(&old->link);
  kfree(old);
  --standin_counts.dpu_buffers;
}

static long create_buffer(struct file* file, struct create_request __user* argument) {
  struct buffer* made;
  u64 size, address;

  if (get_user(size, &argument->size)) return -EFAULT;
  made = kzalloc(sizeof(*made), GFP_KERNEL);
  if (!made) return -ENOMEM;
  made->size = is_later() ? size : PAGE_ALIGN(size);
  if (size != 0 && size <= SZ_2G) {
    made->cpu = dma_alloc_coherent(standin_device, made->size, &made->physical, GFP_KERNEL | __GFP_NOWARN);
  }
  if (!made->cpu) {
    kfree(made);
    return edition == DPCMA ? 0 : -EFAULT;
  }
  made->owner = file;
  address = made->address = made->physical + (edition == IOMMU ? IOMMU_SHIFT : 0);
  size = made->size;
  mutex_lock(&standin_lock);
  list_add(&made->link, &buffers);
  ++standin_counts.dpu_buffers;
  mutex_unlock(&standin_lock);
  return put_user(address, &argument->address) ?: edition == DNNDK ? 0 : put_user(size, &argument->capacity);
}

/* Whether the caller maps the buffer, through this driver or /dev/mem. Both leave the page's number in vm_pgoff. */
static bool is_mapped(const struct buffer* buffer) {
  VMA_ITERATOR(areas, current->mm, 0);
  struct vm_area_struct* area;
  bool found = false;

  if (!mmap_read_trylock(current->mm)) return false; /* mmap takes the two locks in the other order */
  for_each_vma(areas, area) { found |= (area->vm_flags & VM_PFNMAP) && area->vm_pgoff == PHYS_PFN(buffer->physical); }
  mmap_read_unlock(current->mm);
  return found;
}

static long free_buffer(struct file* file, u64 __user* argument) {
  struct buffer* old;
  u64 address;

  if (get_user(address, argument)) return -EFAULT;
  mutex_lock(&standin_lock);
  old = holding(file, address, 1);
  if (!old || is_mapped(old)) ++standin_counts.misuses;
  if (old) drop(old);
  mutex_unlock(&standin_lock);
  return 0;
}

static void sync_range(struct file* file, struct sync_request request) {
  struct buffer* const found = holding(file, request.address, 1);
  u64 offset;

  if (!found) return;
  offset = is_later() ? 0 : request.address - found->address;
  record_sync(found->address + offset, request.size, request.direction);
  request.size = min(request.size, PAGE_ALIGN(found->size) - offset);
  if (request.direction == TO_CPU) {
    dma_sync_single_for_cpu(standin_device, found->physical + offset, request.size, DMA_FROM_DEVICE);
  } else {
    dma_sync_single_for_device(standin_device, found->physical + offset, request.size, DMA_TO_DEVICE);
  }
}

static long sync_buffer(struct file* file, struct sync_request __user* argument) {
  struct sync_request request;

  if (edition == DNNDK) return ++standin_counts.misuses, 0;
  if (copy_from_user(&request, argument, sizeof(request))) return -EFAULT;
  if (request.direction != TO_DEVICE && request.direction != TO_CPU) return -EINVAL;
  mutex_lock(&standin_lock);
  sync_range(file, request);
  mutex_unlock(&standin_lock);
  return 0;
}

/* None of these touches the caller's memory under the lock, since a fault waits for an mmap that waits for the lock. */
static long serve(struct file* file, unsigned int code, unsigned long argument) {
  if (code == CREATE) return create_buffer(file, (void __user*)argument);
  if (code == FREE) return free_buffer(file, (void __user*)argument);
  if (code == SYNC) return sync_buffer(file, (void __user*)argument);
  return edition == DPCMA ? -EINVAL : _IOC_TYPE(code) == 'D' ? -EOPNOTSUPP : -ENOTTY;
}

/* The older drivers have no lock on their list, so two threads of a process must not be in here at once. */
static long control(struct file* file, unsigned int code, unsigned long argument) {
  static pid_t inside;
  const pid_t found = is_later() ? -1 : cmpxchg(&inside, 0, current->tgid);
  long result;

  if (found == current->tgid) ++standin_counts.misuses;
  yield();
  result = serve(file, code, argument);
  if (found == 0) WRITE_ONCE(inside, 0);
  return result;
}

/* The older drivers map any address at all. This maps any file's buffer. */
static int map(struct file* file, struct vm_area_struct* area) {
  const unsigned long size = area->vm_end - area->vm_start;
  struct buffer* found;
  int result = -EINVAL;

  mutex_lock(&standin_lock);
  found = holding(is_later() ? file : NULL, PFN_PHYS(area->vm_pgoff), size);
  if (found && is_later()) {
    area->vm_pgoff = 0;
    result = dma_mmap_coherent(standin_device, area, found->cpu, found->physical, size);
    area->vm_pgoff = PHYS_PFN(found->physical);
  } else if (found) {
    result = remap_pfn_range(area, area->vm_start, area->vm_pgoff, size, area->vm_page_prot);
  }
  mutex_unlock(&standin_lock);
  return result;
}

static int release(struct inode* inode, struct file* file) {
  struct buffer *each, *next;

  mutex_lock(&standin_lock);
  list_for_each_entry_safe(each, next, &buffers, link) {
    if (each->owner != file) continue;
    each->owner = NULL;
    if (edition != EARLIER && edition != DNNDK) drop(each);
  }
  mutex_unlock(&standin_lock);
  return 0;
}

static const struct file_operations operations = {.unlocked_ioctl = control, .mmap = map, .release = release};
static struct miscdevice node;

int add_dpu_node(void) {
  node =
      (struct miscdevice){.minor = MISC_DYNAMIC_MINOR, .name = edition == DPCMA ? "dpcma" : "dpu", .fops = &operations};
  return edition == NONE ? 0 : misc_register(&node);
}

static int set_edition(const char* text, const struct kernel_param* parameter) {
  const int chosen = sysfs_match_string(names, text);

  if (chosen < 0) return chosen;
  if (standin_device && edition != NONE) misc_deregister(&node);
  edition = chosen;
  return standin_device ? add_dpu_node() : 0;
}

static int get_edition(char* text, const struct kernel_param* parameter) {
  return sysfs_emit(text, "%s\n", names[edition]);
}

static const struct kernel_param_ops parameter = {.set = set_edition, .get = get_edition};
module_param_cb(dpu, &parameter, NULL, 0644);
