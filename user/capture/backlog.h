/*
 * The queue between draining and assembly, one for each JVM, and the count of all that was lost on
 * the way. All of them share a budget, but each always has a little, so a flood starves no other.
 */
#pragma once

#include "assemble/raw.h"
#include "model/record.h"

struct backlog *backlog_new(void);
void backlog_free(struct backlog *backlog);

/* How many bytes of details a pause may have just now. */
size_t backlog_room_for_details(struct backlog *backlog);
/* Takes the item, and drops and counts it if there is no room. */
void backlog_push(struct backlog *backlog, struct raw *raw);
struct raw *backlog_pop(struct backlog *backlog); /* NULL if it is empty */
bool backlog_is_empty(struct backlog *backlog);
void backlog_drop_all(struct backlog *backlog);

/* For losses elsewhere. With `leaves_gap`, the next item is marked `follows_loss`. */
void backlog_count_losses(struct backlog *backlog, const struct lost *lost, bool leaves_gap);
bool backlog_has_losses(struct backlog *backlog);
struct lost backlog_take_losses(struct backlog *backlog);
