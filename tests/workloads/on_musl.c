/* The few names of glibc's own that JDK 8 needs, so that it runs on musl. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define AS(name) __asm__(#name)

int page_bytes(void) AS(__getpagesize);
int is_nan(double number) AS(__isnan);
int is_nan_float(float number) AS(__isnanf);
void *find_byte(const void *bytes, int byte) AS(__rawmemchr);
char *copy_text(const char *text) AS(__strdup);
char *next_token(char *text, const char *separators, char **rest) AS(__strtok_r);

int page_bytes(void)
{
    return getpagesize();
}

int is_nan(double number)
{
    return number != number;
}

int is_nan_float(float number)
{
    return number != number;
}

void *find_byte(const void *bytes, int byte)
{
    return memchr(bytes, byte, (size_t)-1 / 2);
}

char *copy_text(const char *text)
{
    return strdup(text);
}

char *next_token(char *text, const char *separators, char **rest)
{
    return strtok_r(text, separators, rest);
}

/* Any other answer has HotSpot expect the threads of Linux 2.4. */
size_t confstr(int name, char *buffer, size_t size)
{
    return (size_t)snprintf(buffer, size,
                            name == _CS_GNU_LIBC_VERSION ? "glibc 2.17" : "NPTL 2.17") +
           1;
}
