/* Calls an export's functions as asked on standard input; callers.py is the other end.

   Each buffer is allocated at its exact size, so that the sanitizers see any stray byte. With
   TRACK_SECRETS, the secret bytes are undefined to valgrind, and each reply counts its errors. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab.h"

#ifdef TRACK_SECRETS
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_UNDEFINED(pointer, size) ((void)(pointer), (void)(size))
#define VALGRIND_MAKE_MEM_DEFINED(pointer, size) ((void)(pointer), (void)(size))
#define VALGRIND_COUNT_ERRORS 0
#endif

enum { NUMBER, BUFFER, INSIDE, MAX_ARGUMENTS = 8 };

static int dispatch(size_t function, const uintptr_t *a)
{
    switch (function) {
#include "dispatch.inc"
    }
    abort();
}

static void receive(void *to, size_t size)
{
    if (fread(to, 1, size, stdin) != size)
        exit(0);
}

static size_t number(void)
{
    uint64_t value;
    receive(&value, sizeof value);
    return (size_t)value;
}

static void serve(void)
{
    size_t function = number(), count = number(), sizes[MAX_ARGUMENTS] = {0};
    uint8_t *blocks[MAX_ARGUMENTS] = {0}, *data[MAX_ARGUMENTS] = {0};
    uintptr_t a[MAX_ARGUMENTS] = {0};
    int32_t reply[2];
    for (size_t i = 0; i < count; i++) {
        size_t kind = number(), value = number();
        if (kind == NUMBER) {
            a[i] = value;
        } else if (kind == INSIDE) {
            a[i] = (uintptr_t)(data[value] + number());
        } else {
            size_t misalign = number();
            blocks[i] = malloc(misalign + (sizes[i] = value));
            data[i] = blocks[i] + misalign;
            receive(data[i], value);
            for (size_t spans = number(); spans; spans--) {
                size_t start = number(), stop = number();
                VALGRIND_MAKE_MEM_UNDEFINED(data[i] + start, stop - start);
            }
            a[i] = (uintptr_t)(data[i] + number());
        }
    }
    reply[1] = -(int32_t)VALGRIND_COUNT_ERRORS;
    reply[0] = dispatch(function, a);
    reply[1] += (int32_t)VALGRIND_COUNT_ERRORS;
    fwrite(reply, sizeof reply, 1, stdout);
    for (size_t i = 0; i < count; i++) {
        if (blocks[i]) {
            VALGRIND_MAKE_MEM_DEFINED(data[i], sizes[i]);
            fwrite(data[i], 1, sizes[i], stdout);
            free(blocks[i]);
        }
    }
    fflush(stdout);
}

int main(void)
{
    for (;;)
        serve();
}
