#include "model/ledger.h"

#include "base/utf8.h"
#include "model/copy.h"
#include "model/place.h"

static void forget(struct ledger *ledger, struct account *account)
{
    ledger->closed -= account->closed_ns != 0;
    HASH_DEL(ledger->accounts, account);
    totals_free(account->totals);
    free(account->about);
    free(account);
}

/* As after a reused PID: their series could not be told apart. */
static bool look_alike(const struct record *a, const struct record *b)
{
    const struct place *here = &a->jvm.place, *there = &b->jvm.place;

    return a->pid == b->pid && same_text(a->jvm.name, b->jvm.name) &&
           same_text(here->container_id, there->container_id) &&
           same_text(here->pod_uid, there->pod_uid) && same_text(here->unit, there->unit);
}

static void enter(struct ledger *ledger, struct account *account, const struct record *about)
{
    free(account->about);
    account->about = record_copy(about, NULL);
    HASH_ADD_KEYPTR(hh, ledger->accounts, account->about->jvm_id, strlen(about->jvm_id), account);
}

static void open_account(struct ledger *ledger, const struct record *about)
{
    struct account *account, *next;

    HASH_ITER (hh, ledger->accounts, account, next)
        if (same_text(account->about->jvm_id, about->jvm_id) ||
            (account->closed_ns && look_alike(account->about, about)))
            forget(ledger, account);
    account = must_alloc(sizeof(*account));
    account->totals = totals_new();
    enter(ledger, account, about);
}

struct account *ledger_find(const struct ledger *ledger, const char *jvm_id)
{
    struct account *account;

    HASH_FIND_STR(ledger->accounts, or_else(jvm_id, ""), account);
    return account && !account->closed_ns ? account : NULL;
}

bool ledger_add(struct ledger *ledger, struct record *record, int64_t now_ns)
{
    struct account *account = ledger_find(ledger, record->jvm_id);

    switch (record->type) {
    case RECORD_HEADER:
        return true;
    case RECORD_JVM:
        if (account && record->jvm.is_update) {
            HASH_DEL(ledger->accounts, account); /* its key is in the record */
            enter(ledger, account, record);
            return true;
        }
        ledger_prune(ledger, now_ns);
        open_account(ledger, record);
        return true;
    case RECORD_UNTRACEABLE:
        if (account)
            forget(ledger, account); /* its zeros would be untrue */
        return true;
    case RECORD_SUMMARY:
        if (account) {
            account->closed_ns = now_ns;
            account->open_pause_ns = account->open_stall_ns = 0;
            ledger->closed++;
        }
        break;
    case RECORD_PAUSE:
    case RECORD_OPEN_PAUSE:
    case RECORD_COLLECTION:
    case RECORD_STALL:
    case RECORD_OPEN_STALL:
    case RECORD_HOLDUP:
    case RECORD_HANDSHAKE:
    case RECORD_LOST:
        if (account)
            totals_add(account->totals, record, &account->about->jvm);
        break;
    }
    if (account)
        record->owner = owner_of(&account->about->jvm);
    return account;
}

void ledger_prune(struct ledger *ledger, int64_t now_ns)
{
    struct account *account, *next, *oldest = NULL;

    HASH_ITER (hh, ledger->accounts, account, next) {
        if (!account->closed_ns)
            continue;
        totals_close(account->totals);
        if (now_ns - account->closed_ns >= ledger->grace_ns)
            forget(ledger, account);
        else if (!oldest || account->closed_ns < oldest->closed_ns)
            oldest = account;
    }
    if (oldest && ledger->closed > ledger->max_closed)
        forget(ledger, oldest);
}

void ledger_clear(struct ledger *ledger)
{
    while (ledger->accounts)
        forget(ledger, ledger->accounts); /* NOLINT(*.Malloc): uthash moves the head on */
}
