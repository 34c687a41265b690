"""Calls out of a schedule into the caller's code: readers, writers and the watchdog's hook."""

from collections.abc import Iterator

from allocator.program import read
from allocator.program.tree import Call, Place
from dilithium_lab.engine.c.text import INDENT, wrapped

END_TYPES = {Place.READER: "lab_reader", Place.WRITER: "lab_writer"}
POINTERS = {place: f"const {name} *" for place, name in END_TYPES.items()}
FEED = "LAB_FEED();"
TYPES = """\
/* A callback returns 0 for success. Any other value ends the call with LAB_IO_ERROR, after the
   usual wipe. `to` and `from` point into the arena, and are good only until the callback returns.
   A callback runs on the same stack, in the place of a kernel. Its own frames are not counted in
   any figure here, and are not wiped. */
typedef struct {
    int (*read)(void *self, size_t offset, uint8_t *to, size_t size);
    void *self;
} lab_reader;

/* It is given its bytes in order, each byte once. After a failure, discard what it has taken. */
typedef struct {
    int (*write)(void *self, const uint8_t *from, size_t size);
    void *self;
} lab_writer;
"""


def callback(call: Call, end: str, offset: str, memory: str, *, secrets: bool) -> Iterator[str]:
    """The C of a `read` or a `write`. `end` is the pointer to the reader or the writer."""
    size = f"{call.arguments['stream'].format.size}u"
    arguments = [f"{end}->self", *[offset] * (call.kernel is read), memory, size]
    if secrets:
        yield "LAB_CLEAR_SCRATCH();"
    yield from wrapped(f"if ({end}->{call.kernel.name}(", arguments, "))")
    yield f"{INDENT}return LAB_IO_ERROR;"
