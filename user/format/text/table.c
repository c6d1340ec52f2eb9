#include "format/text/table.h"

#include <string.h>

#include "base/utf8.h"

#define LEAST_OPERATION_COLUMNS 22
#define MOST_OPERATION_COLUMNS 40 /* no HotSpot operation has a longer name */

static int operation_columns(const struct table *table)
{
    return (int)most(table->longest_operation, LEAST_OPERATION_COLUMNS);
}

void start_row(struct table *table, const struct record *record, enum style style)
{
    struct screen *screen = &table->screen;

    if (!table->has_heading) {
        screen_print(screen, BOLD, "%-12s %s%-*s %6s %6s %6s  %-*s%s", "TIME",
                     table->has_pids ? "    PID " : "", operation_columns(table), "OPERATION",
                     "PAUSE", "TTSP", "CPU", HEAP_COLUMNS, "HEAP", "WHY");
        screen_newline(screen);
        table->has_heading = true;
    }
    screen_print(screen, style, "%-12s ", time_of_day(record->time_ns).text);
    if (table->has_pids)
        screen_print(screen, style, "%7s ", brief_count(record->pid).text);
}

void start_operation_row(struct table *table, const struct record *record, const char *operation)
{
    int columns = (int)strnlen(or_else(operation, "?"), MOST_OPERATION_COLUMNS);

    if (columns > operation_columns(table)) {
        table->longest_operation = columns;
        table->has_heading = false;
    }
    start_row(table, record, PLAIN);
    screen_cell(&table->screen, PLAIN, or_else(operation, "?"), operation_columns(table));
}
