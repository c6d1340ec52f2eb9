/* The paths of files and cgroups, as the host's root sees them. */
#pragma once

#include "core.h"

#define MAX_PATH_DEPTH 24
#define NAME_BYTES 160

INLINE bool append_name(struct path_names *path, const void *name)
{
    /* Read back from memory, so that the verifier sees the same range on every turn. */
    __u32 used = *(volatile __u32 *)&path->bytes;

    if (used > PATH_BYTES - NAME_BYTES)
        return false;
    long bytes = bpf_probe_read_kernel_str(path->names + used, NAME_BYTES, name);

    if (bytes <= 0)
        return false;
    path->bytes = used + (__u32)bytes;
    return true;
}

static __noinline void name_path(struct path_names *path, struct path *place)
{
    struct dentry *dentry = BPF_CORE_READ(place, dentry);
    struct mount *mount = entry_of(BPF_CORE_READ(place, mnt), struct mount, mnt);

    for (int i = 0; i < MAX_PATH_DEPTH; i++) {
        struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

        if (parent != dentry && dentry != BPF_CORE_READ(mount, mnt.mnt_root)) {
            if (!append_name(path, BPF_CORE_READ(dentry, d_name.name)))
                return;
            dentry = parent;
            continue;
        }
        struct mount *above = BPF_CORE_READ(mount, mnt_parent);

        if (above == mount) {
            path->is_complete = true;
            return;
        }
        dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        mount = above;
    }
}

INLINE struct path *path_of_file(struct file *file)
{
    return (struct path *)((__u64)file + bpf_core_field_offset(struct file, f_path));
}

INLINE struct path *working_directory(struct task_struct *task)
{
    return (struct path *)((__u64)BPF_CORE_READ(task, fs) +
                           bpf_core_field_offset(struct fs_struct, pwd));
}

INLINE struct cgroup *cgroup_above(struct cgroup *cgroup)
{
    return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

static __noinline void name_cgroup(struct path_names *path, struct cgroup *cgroup)
{
    for (int i = 0; i < MAX_PATH_DEPTH; i++) {
        struct cgroup *above = cgroup_above(cgroup);

        if (!above) {
            path->is_complete = true;
            return;
        }
        if (!append_name(path, BPF_CORE_READ(cgroup, kn, name)))
            return;
        cgroup = above;
    }
}
