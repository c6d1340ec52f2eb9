#include "capture/blockage.h"

#include <string.h>

#include "assemble/critical.h"
#include "assemble/stall.h"
#include "capture/latecomer.h"

#define EAGER_LOOKS 4 /* after a pause; then the drivers are asked at one look in so many */

static struct named_thread name_of(struct blockage *blockage, const struct onlooker *onlooker,
                                   const struct thread_identity *identity)
{
    struct named_thread found = named(onlooker->assembly, identity);

    return (struct named_thread){found.tid, arena_copy(&blockage->names, found.thread)};
}

static struct stall handshake_stall(struct blockage *blockage, const struct onlooker *onlooker)
{
    const struct jvm *jvm = onlooker->jvm;
    struct named_thread requester =
        name_of(blockage, onlooker, jvm_thread_at(jvm, blockage->obstacle.handshake.requester));
    struct stall stall = stall_of(onlooker->assembly, requester.tid, NULL, STALL_HANDSHAKE);

    stall.thread = requester.thread;
    stall.holder = name_of(blockage, onlooker, jvm_thread_at(jvm, jvm_only_unsafe_thread(jvm)));
    return stall;
}

static struct stall log_stall(struct blockage *blockage, const struct onlooker *onlooker)
{
    const struct jvm *jvm = onlooker->jvm;
    struct blocked_write write = blockage->obstacle.write;
    struct thread_clues writer = {.tid = write.tid,
                                  .ns_tid = process_thread_ns_tid(&jvm->process, write.tid)};
    struct stall stall = stall_of(onlooker->assembly, UNKNOWN, NULL, STALL_LOG);

    stall.holder = name_of(blockage, onlooker, threads_identify(jvm->threads, writer));
    stall.file = file_of_write(&jvm->process, write, &blockage->names);
    return stall;
}

static void report_blockage(struct blockage *blockage, const struct onlooker *onlooker,
                            int64_t now_ns)
{
    struct stall *stall = &blockage->stall;

    arena_reset(&blockage->names);
    *stall = blockage->obstacle.write.tid ? log_stall(blockage, onlooker)
                                          : handshake_stall(blockage, onlooker);
    stall->start_ns = blockage->since_ns;
    stall->duration_ns = blockage->reported_age_ns = now_ns - blockage->since_ns;
    emit_open_stall(onlooker->assembly, stall, now_ns);
}

void end_blockage(struct blockage *blockage, struct assembly *assembly, int64_t end_ns,
                  int ended_by)
{
    struct stall stall = blockage->stall;

    stall.duration_ns = most(end_ns - stall.start_ns, blockage->reported_age_ns);
    stall.ended_by = ended_by;
    if (blockage->reported_age_ns)
        emit_ended_stall(assembly, &stall, true);
    arena_free(&blockage->names);
    blockage->reported_age_ns = 0;
}

void look_for_locked_z(const struct onlooker *onlooker)
{
    if (vm_flag_on(&onlooker->jvm->vm, FLAG_Z) && onlooker->jvm->layout.gc_wanted &&
        !critical_is_open(onlooker->assembly->critical))
        find_collectors_wait(onlooker, false);
}

/* A thread reports its wait only once, so after a lost event the JVM must be asked. */
static void look_for_lost_wait(const struct onlooker *onlooker)
{
    if ((onlooker->slot->lost_marks || onlooker->assembly->has_had_loss) &&
        !critical_is_open(onlooker->assembly->critical))
        find_collectors_wait(onlooker, true);
}

/*
 * Reading /proc is costly on a host of idle JVMs. The VM thread writes only in and after a pause.
 */
static struct blocked_write find_write(struct blockage *blockage, const struct onlooker *onlooker)
{
    const struct process *process = &onlooker->jvm->process;
    struct log_writers *writers = &blockage->writers;
    bool is_eager = blockage->looks < EAGER_LOOKS || blockage->obstacle.write.tid;
    struct blocked_write write = {0};

    find_log_writers(writers, onlooker->jvm);
    if (is_eager && !onlooker->slot->open_ns) /* a pause has its own evidence */
        write = blocked_write_of(process, writers->vm_thread);
    for (size_t i = 0; i < MAX_DRIVERS && !write.tid; i++)
        if (is_eager || blockage->looks % EAGER_LOOKS == 0)
            write = blocked_write_of(process, writers->drivers[i]);
    return write;
}

static struct obstacle find_obstacle(struct blockage *blockage, const struct onlooker *onlooker)
{
    struct obstacle found = {0};

    /* A stopped thread shows the call that it was stopped in. */
    if (!onlooker->slot->watch.stopped_ns)
        found.write = find_write(blockage, onlooker);
    if (!found.write.tid)
        found.handshake = jvm_running_handshake(onlooker->jvm);
    return found;
}

/* Before JDK 17, the VM thread logs a safepoint right after its last probe. */
static bool follows_pause(const struct blockage *blockage, const struct onlooker *onlooker)
{
    return blockage->obstacle.write.tid == (pid_t)onlooker->slot->pause.vm.head.tid &&
           !onlooker->slot->open_ns && !jvm_running_handshake(onlooker->jvm).address;
}

bool look_for_blockage(struct blockage *blockage, const struct onlooker *onlooker)
{
    const struct jvm_slot *slot = onlooker->slot;
    bool has_paused = slot->begun != blockage->begun;

    blockage->begun = slot->begun;
    blockage->looks = has_paused || slot->watch.stopped_ns ? 0 : blockage->looks + 1;
    struct obstacle found = find_obstacle(blockage, onlooker);
    int64_t now_ns = kernel_now_ns(onlooker->kernel);
    bool is_blocked = found.write.tid || found.handshake.address;

    if (blockage->reported_age_ns &&
        (now_ns - (int64_t)slot->watch.killed_ns < SECOND || !jvm_is_running(onlooker->jvm)))
        return false; /* the JVM died while blocked */
    if (memcmp(&found, &blockage->obstacle, sizeof(found)) != 0) {
        end_blockage(blockage, onlooker->assembly, now_ns, UNKNOWN);
        blockage->obstacle = found;
        blockage->since_ns = has_paused && follows_pause(blockage, onlooker)
                                 ? (int64_t)(slot->pause.vm.head.pause_ns + slot->pause.end_ns)
                                 : now_ns;
    }
    if (is_blocked && now_ns - blockage->since_ns >= next_report_age_ns(blockage->reported_age_ns))
        report_blockage(blockage, onlooker, now_ns);
    /* Just after a pause, the JVM's own variables may not have caught up. */
    if (!has_paused && !slot->open_ns)
        look_for_lost_wait(onlooker);
    return is_blocked;
}
