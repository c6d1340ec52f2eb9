/* Arrays that know their length. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
#define LIST_EACH(item, list)                                                                      \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         (item) && (item) < (list).items + (list).count; (item)++)

/* Appends a zeroed item to a {items, count, capacity} list, and is a pointer to it. */
#define APPEND(list)                                                                               \
    ((list).items =                                                                                \
         must_grow((list).items, (list).count, &(list).capacity, sizeof(*(list).items)),           \
     &(list).items[(list).count++])
#define GROWING(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef LIST(const char *) text_list;

/* Returns `items` with room for one more than `count`. Running out of memory aborts. */
void *must_grow(void *items, size_t count, size_t *capacity, size_t item_bytes);
