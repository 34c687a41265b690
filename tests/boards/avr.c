/* An ATmega1284P, whose answers leave by its serial port. */
#include "known_answers.h"
#include <avr/io.h>
#include <avr/sleep.h>

typedef char int_has_16_bits[sizeof(int) == 2 ? 1 : -1];

static void send(char c)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)c;
}

static void put(uint8_t byte)
{
    send('<'), send("0123456789abcdef"[byte >> 4]), send("0123456789abcdef"[byte & 15]);
    send('>'), send('\n');
}

int main(void)
{
    UCSR0B = 1 << TXEN0;
    answer();
    sleep_mode(); /* With interrupts off, this ends the simulation. */
    return 0;
}
