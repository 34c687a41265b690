"""Read-first block RAM, and the delay lines that are made of it (section 4.1, figures 8 and 9)."""

from collections import deque

Word = int | None
"""What a wire carries in one cycle. None is a word whose valid bit is low."""


class ReadFirstRam:
    """A write shows the word that it replaces on the port's output, one cycle later."""

    def __init__(self, depth: int, fill: Word = None) -> None:
        self.words: list[Word] = [fill] * depth
        self.output: Word = None
        self.collisions = 0

    def clock(self, a: tuple[int, Word] | None, b: tuple[int, Word] | None = None) -> None:
        """One edge, with an (address, word) to write on each port that is enabled.

        `output` is that of port A. Hardware leaves two writes to one address undefined; here
        port B wins, and the collision is counted.
        """
        if a is not None:
            self.output = self.words[a[0]]
            self.words[a[0]] = a[1]
        if b is not None:
            self.words[b[0]] = b[1]
            self.collisions += a is not None and a[0] == b[0]


class ShiftRegister:
    """A delay of `length` shifts, in flip-flops."""

    def __init__(self, length: int) -> None:
        self._words: deque[Word] = deque([None] * length)

    def shift(self, word: Word) -> Word:
        self._words.append(word)
        return self._words.popleft()


class SharedDelay:
    """Two delay lines that shift in alternate cycles, on one port of one RAM (figure 9).

    Both counters run round the same ring. What one writes, the other reads back as it writes
    there in turn, and the RAM's output register holds it until the first line's next cycle.
    """

    def __init__(self, first: int, second: int) -> None:
        self.ram = ReadFirstRam(self.depth(first, second))
        self._counters = deque([0, second])

    @staticmethod
    def depth(first: int, second: int) -> int:
        """The addresses that it takes: the output register stands for one word."""
        return first + second - 1

    def shift(self, word: Word) -> Word:
        """Shift the line whose turn it is."""
        delayed = self.ram.output
        address = self._counters.popleft()
        self.ram.clock((address, word))
        self._counters.append((address + 1) % len(self.ram.words))
        return delayed
