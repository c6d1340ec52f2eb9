#include "model/rivals.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/copy.h"

static bool is_same_rival(const struct record *a, const struct record *b)
{
    const struct culprit *one = &a->pause.verdict.culprit, *other = &b->pause.verdict.culprit;
    const struct names *names = &one->names, *others = &other->names;

    if (one->pid == a->pid || other->pid == b->pid) /* the JVM's own threads */
        return one->pid == other->pid;
    if (names->k8s_pod || others->k8s_pod)
        return same_text(names->k8s_pod, others->k8s_pod) &&
               same_text(names->k8s_namespace, others->k8s_namespace);
    if (names->container_name || others->container_name)
        return same_text(names->container_name, others->container_name);
    return same_text(one->comm, other->comm) && same_text(one->name, other->name) &&
           same_text(one->cgroup, other->cgroup);
}

static struct rival_total *place_for(struct rivals *rivals, const struct record *record)
{
    struct rival_total *lightest = rivals->of;

    for (struct rival_total *rival = rivals->of; rival < rivals->of + MAX_RIVALS; rival++) {
        if (rival->longest && is_same_rival(rival->longest, record))
            return rival;
        if (rival->weight_ns < lightest->weight_ns)
            lightest = rival;
    }
    lightest->longest_ns = lightest->total_ns = 0;
    return lightest;
}

void rivals_add(struct rivals *rivals, const struct record *record, int64_t ns)
{
    add_known(&rivals->total_ns, ns);
    if (!record->pause.verdict.culprit.comm || ns <= 0)
        return;
    struct rival_total *rival = place_for(rivals, record);

    add_known(&rival->total_ns, ns);
    add_known(&rival->weight_ns, ns);
    if (ns <= rival->longest_ns)
        return;
    struct record brief = *record;

    brief.pause.threads.count = brief.pause.profile.count = 0;
    free(rival->longest);
    rival->longest = record_copy(&brief, NULL);
    rival->longest_ns = ns;
}

const struct rival_total *chief_rival(const struct rivals *rivals)
{
    const struct rival_total *chief = rivals->of;

    for (size_t i = 1; i < MAX_RIVALS; i++)
        if (rivals->of[i].total_ns > chief->total_ns)
            chief = &rivals->of[i];
    return chief->longest ? chief : NULL;
}

void rivals_unshare(struct rivals *rivals)
{
    for (size_t i = 0; i < MAX_RIVALS; i++)
        record_unshare(&rivals->of[i].longest);
}

void rivals_close(struct rivals *rivals)
{
    for (size_t i = 0; i < MAX_RIVALS; i++)
        free(rivals->of[i].longest);
    *rivals = (struct rivals){0};
}
