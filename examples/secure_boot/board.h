/* What the bootloader needs from its board. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#define STORAGE_BYTES (1024ul * 1024)
#define STAGE_BYTES 256u

/* The RAM from which the start of the image runs. */
extern uint8_t next_stage[STAGE_BYTES];

/* Copy bytes from the storage, as a driver of SPI flash would. 0 is success. */
int storage_read(uint32_t address, uint8_t *to, size_t size);

int run_next_stage(void);
void say(const char *text);

#endif
