#include "kernel/surroundings.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/list.h"
#include "base/units.h"

int has_hypervisor(void)
{
#ifdef __x86_64__
    unsigned unused, features;

    return __get_cpuid(1, &unused, &unused, &features, &unused) ? (int)(features >> 31) : UNKNOWN;
#else
    return UNKNOWN;
#endif
}

/* The program reads no bytes, onto its stack, from address 0. Returns 0 or the error. */
static int try_reading_with(enum bpf_func_id helper)
{
    const struct bpf_insn program[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = (int)helper},
        {.code = BPF_JMP | BPF_EXIT}};
    int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", program, COUNT_OF(program), NULL);

    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

/* Linux 5.5 brought both helpers, and lockdown hides only the one. */
bool is_locked_down(void)
{
    return !try_reading_with(BPF_FUNC_probe_read_user) &&
           try_reading_with(BPF_FUNC_probe_read_kernel) == EINVAL;
}
