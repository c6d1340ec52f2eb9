/* Paths in another process's root, which must not lead out of it whatever links it holds. */
#pragma once

/*
 * An O_PATH descriptor, or -1 with errno set. openat2() with RESOLVE_IN_ROOT does the same, but
 * systemd denies that call to a service with DynamicUser= or RestrictSUIDSGID=.
 */
int open_in_root(int root, const char *path);
