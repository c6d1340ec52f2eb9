#include "history/excerpt.h"

#include <stdlib.h>

#include "model/place.h"

void excerpt_add(struct excerpt *excerpt, struct kept *about, const struct shelves *shelves,
                 int64_t since_ns, const struct lost *lost, struct kept *summary)
{
    kept_list events = {0};

    shelves_list(shelves, since_ns, &events);
    *APPEND(events) = summary;
    LIST_EACH (kept, events)
        *APPEND(excerpt->records) = (struct excerpted_record){*kept, excerpt->jvms.count};
    *APPEND(excerpt->jvms) = (struct excerpted_jvm){about, *lost};
    free(events.items);
}

int64_t excerpt_start_ns(const struct excerpt *excerpt)
{
    int64_t start_ns = INT64_MAX;

    LIST_EACH (each, excerpt->records)
        start_ns = least(start_ns, each->kept->record->time_ns);
    return start_ns;
}

static int by_arrival(const void *a, const void *b)
{
    uint64_t left = ((const struct excerpted_record *)a)->kept->number,
             right = ((const struct excerpted_record *)b)->kept->number;

    return (left > right) - (left < right);
}

static void put_record(struct sink *sink, struct record record, const struct excerpted_jvm *jvm)
{
    record.owner = owner_of(&jvm->about->record->jvm);
    if (record.type == RECORD_SUMMARY && lost_anything(&jvm->lost)) {
        struct record lost = record;

        lost.type = RECORD_LOST;
        lost.lost = jvm->lost;
        sink->put(sink, &lost);
    }
    sink->put(sink, &record);
}

void excerpt_replay(struct excerpt *excerpt, struct sink *sink, const atomic_bool *unwanted)
{
    if (!excerpt->records.count)
        return;
    qsort(excerpt->records.items, excerpt->records.count, sizeof(*excerpt->records.items),
          by_arrival);
    LIST_EACH (jvm, excerpt->jvms)
        sink->put(sink, jvm->about->record);
    LIST_EACH (each, excerpt->records) {
        if (!*unwanted)
            put_record(sink, *each->kept->record, &excerpt->jvms.items[each->jvm]);
        kept_release(each->kept);
    }
    LIST_EACH (jvm, excerpt->jvms)
        kept_release(jvm->about);
    free(excerpt->records.items);
    free(excerpt->jvms.items);
}
