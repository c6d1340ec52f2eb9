#include "jvm/thread_names.h"

#include <string.h>

#include "base/utf8.h"

static const struct thread_kind kinds[] = {
#define THREAD(start, its_role, ...) {.prefix = (start), .role = (its_role), .works = __VA_ARGS__},
#include "jvm/thread_names.def"
};

_Static_assert(COUNT_OF(kinds) <= MAX_NAME_RULES, "the BPF programs have room for every row");

const struct thread_kind *thread_kind_of(const char *name)
{
    static const struct thread_kind other = {.role = ROLE_OTHER};

    for (const struct thread_kind *kind = kinds; name && kind < kinds + COUNT_OF(kinds); kind++)
        if (*name == *kind->prefix && starts_with(name, kind->prefix) &&
            (!kind->contains || strstr(name, kind->contains)))
            return kind;
    return &other;
}

enum role role_of(const char *name, bool is_java)
{
    enum role role = thread_kind_of(name)->role;

    /* An application may call its threads anything. The compilers are Java threads too. */
    return is_java && role != ROLE_COMPILER ? ROLE_JAVA : role;
}

size_t list_name_rules(struct name_rule rules[MAX_NAME_RULES])
{
    size_t count = 0;

    for (const struct thread_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (kind->role != ROLE_GC)
            continue;
        struct name_rule *rule = &rules[count++];
        size_t bytes = strnlen(kind->prefix, COMM_BYTES - 1);

        *rule = (struct name_rule){.cpu_class = CPU_OTHER};
        memcpy(rule->prefix, kind->prefix, bytes);
        memset(rule->mask, 0xff, bytes);
        if (kind->works & IN_CYCLES)
            rule->cpu_class = kind->old_generation ? CPU_GC_OLD : CPU_GC;
    }
    return count;
}
