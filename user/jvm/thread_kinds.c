#include "jvm/thread_kinds.h"

#include <string.h>

#include "base/utf8.h"

/* Since JDK 26, a long name loses its middle. */
#define KEPT_FRONT 7
#define ELLIPSIS ".."
#define KEPT_BACK 6

static const struct thread_kind classes[] = {
#define CLASS(start, end, its_role, ...)                                                           \
    {.prefix = (start), .suffix = (end), .role = (its_role), .works = __VA_ARGS__},
#define NAME(...)
#include "jvm/thread_kinds.def"
};

static const struct thread_kind names[] = {
#define CLASS(...)
#define NAME(start, its_role, ...) {.prefix = (start), .role = (its_role), .works = __VA_ARGS__},
#include "jvm/thread_kinds.def"
};

_Static_assert(COUNT_OF(names) <= MAX_NAME_RULES, "the BPF programs have room for every row");

static const struct thread_kind *first_fit(const struct thread_kind *kinds, size_t count,
                                           const char *name)
{
    for (const struct thread_kind *kind = kinds; name && kind < kinds + count; kind++)
        if ((!*kind->prefix || (*name == *kind->prefix && starts_with(name, kind->prefix))) &&
            (!kind->suffix || ends_with(name, kind->suffix)) &&
            (!kind->contains || strstr(name, kind->contains)))
            return kind;
    return NULL;
}

const struct thread_kind *kind_of_class(const char *class_name)
{
    return first_fit(classes, COUNT_OF(classes), class_name);
}

const struct thread_kind *kind_of_name(const char *name)
{
    static const struct thread_kind other = {.role = ROLE_OTHER};
    const struct thread_kind *kind = first_fit(names, COUNT_OF(names), name);

    return kind ? kind : &other;
}

struct thread_kind kind_of_thread(const struct thread_kind *class, const char *name,
                                  const char *comm, bool is_java)
{
    const struct thread_kind *named = kind_of_name(name);
    struct thread_kind kind = class ? *class : *named;

    /* An application may call its threads anything. The compilers are Java threads too. */
    if (is_java)
        return (struct thread_kind){.role = kind.role == ROLE_COMPILER ? ROLE_COMPILER : ROLE_JAVA};
    if (!kind.is_pooled || named->role != ROLE_GC)
        return kind;
    kind = *named;
    /* The BPF programs add any pool that they cannot place to a cycle's CPU time. */
    if (kind_of_name(comm)->role != ROLE_GC)
        kind.works |= IN_CYCLES;
    return kind;
}

bool is_comm_of(const char *comm, const char *name)
{
    if (!*comm || !name)
        return false;
    if (!strncmp(name, comm, COMM_BYTES - 1))
        return true;
    return strlen(comm) == COMM_BYTES - 1 && strlen(name) >= COMM_BYTES &&
           !strncmp(name, comm, KEPT_FRONT) && starts_with(comm + KEPT_FRONT, ELLIPSIS) &&
           ends_with(name, comm + COMM_BYTES - 1 - KEPT_BACK);
}

enum cpu_class cpu_class_of(const struct thread_kind *kind)
{
    if (kind->role != ROLE_GC)
        return NO_COLLECTOR;
    if (!(kind->works & IN_CYCLES))
        return CPU_OTHER;
    return kind->old_generation ? CPU_GC_OLD : CPU_GC;
}

size_t list_name_rules(struct name_rule rules[MAX_NAME_RULES])
{
    size_t count = 0;

    for (const struct thread_kind *kind = names; kind < names + COUNT_OF(names); kind++) {
        if (kind->role != ROLE_GC)
            continue;
        struct name_rule *rule = &rules[count++];
        size_t bytes = strnlen(kind->prefix, COMM_BYTES - 1);

        *rule = (struct name_rule){.cpu_class = cpu_class_of(kind)};
        memcpy(rule->prefix, kind->prefix, bytes);
        memset(rule->mask, 0xff, bytes);
    }
    return count;
}
