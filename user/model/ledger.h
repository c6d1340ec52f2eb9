/* The running totals of every JVM that is, or just was, traced. */
#pragma once

#include <uthash.h>

#include "model/totals.h"

struct account {
    struct record *about; /* its `jvm` record */
    struct totals *totals;
    int64_t closed_ns;                    /* 0 while it is traced */
    int64_t open_pause_ns, open_stall_ns; /* ages, so they are set before each scrape */
    UT_hash_handle hh;
};

struct ledger {
    struct account *accounts; /* in the order of their latest `jvm` records */
    /* A closed account is kept for `grace_ns`, and at most `max_closed` are kept at once. */
    int64_t grace_ns;
    size_t max_closed;
    size_t closed;
};

#define EACH_ACCOUNT(account, ledger)                                                              \
    for (const struct account *account = (ledger)->accounts; account; account = account->hh.next)

/*
 * A `jvm` record opens an account, and a `summary` closes it. False if the record's JVM has no
 * open account. Events and summaries get their `owner`, which lasts until the next call.
 */
bool ledger_add(struct ledger *ledger, struct record *record, int64_t now_ns);
struct account *ledger_find(const struct ledger *ledger, const char *jvm_id); /* an open one */
void ledger_prune(struct ledger *ledger, int64_t now_ns);
void ledger_clear(struct ledger *ledger);
