/* The emulator answers these itself. */
#include <stddef.h>

int randombytes(void *out, size_t size) { return out && size; }
void *malloc(size_t size) { return (void *)size; }
void *calloc(size_t count, size_t size) { return (void *)(count + size); }
void *realloc(void *old, size_t size) { return (char *)old + size; }
void free(void *block) { (void)block; }
