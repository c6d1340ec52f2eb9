#include "base/list.h"

#include <stdlib.h>
#include <string.h>

void *must_grow(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (count == *capacity) {
        *capacity = count ? count * 2 : 4;
        items = reallocarray(items, *capacity, item_bytes);
        if (!items)
            abort();
    }
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}
