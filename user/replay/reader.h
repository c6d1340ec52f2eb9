/* One recording, record by record. It reports what is wrong with it, and reads on where it can. */
#pragma once

#include <sys/stat.h>

#include "model/record.h"

struct reader *reader_open(int fd, const char *name); /* takes `fd` */
/* "-" is standard input. Reports why, and returns NULL, if it cannot be read. */
struct reader *reader_open_path(const char *path, struct stat *file);
/* NULL at the end. Valid until the next call. */
const struct record *reader_next(struct reader *reader);
int64_t reader_file_bytes_read(const struct reader *reader);
/* False if something was wrong that is worse than a cut-off end. */
bool reader_close(struct reader *reader);
