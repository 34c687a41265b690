/* The start of the image. A real one would go on to check and load the rest, part by part, against
   hashes that it carries. */
#include "semihosting.h"

__attribute__((section(".start"))) int start(void) {
    semihost(SYS_WRITE0, (uintptr_t) "image: running\n");
    return 0;
}
