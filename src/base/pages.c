#include "base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

mr_bytes mr_whole_pages(mr_bytes bytes) {
    const size_t page = (size_t)getpagesize(), lead = -(uintptr_t)bytes.data % page;
    bytes = mr_bytes_after(bytes, MR_MIN(lead, bytes.size));
    return (mr_bytes){bytes.data, bytes.size - bytes.size % page};
}

void mr_release_pages(mr_bytes bytes) {
    const mr_bytes pages = mr_whole_pages(bytes);
    madvise((void *)pages.data, pages.size, MADV_DONTNEED);
}
