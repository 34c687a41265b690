"""Reading figures off a plan."""

from allocator.placement.bounds import peak
from allocator.problem import Buffer
from dilithium_lab.planning import OperationPlan
from dilithium_lab.reproduction.papers import KIB
from dilithium_lab.reproduction.row import Range
from dilithium_lab.spec.parameters import Parameters

# In bytes, as brs22 counts them: Keccak's state alone, with its position, and the seeds of a key
# or of a signature.
KECCAK_STATE, HASH_STATE, SEEDS = 200, 208, 128


def size_of(plan: OperationPlan, variable: str) -> int:
    """The bytes of the largest arena variable of that name."""
    label = plan.program.label(variable)
    return max(buffer.size for buffer in plan.problem.buffers if buffer.label == label)


def at_peak(plan: OperationPlan) -> list[Buffer]:
    """The variables that are alive when the arena is fullest."""
    alive = peak(plan.problem).ids
    return [buffer for buffer in plan.problem.buffers if buffer.id in alive]


def peak_in_words(plan: OperationPlan) -> str:
    """Such as "47 polynomials and 96 B"."""
    polynomials = sum(buffer.size // KIB for buffer in at_peak(plan))
    return f"{polynomials} polynomials and {plan.arena_bytes - polynomials * KIB} B"


def streaming_note(shortfall: float) -> str:
    """Both papers count what streaming frees, and not what it needs."""
    return f"Streaming y keeps a hash state alive at the peak, which takes back {shortfall:g} B."


def less_a_hash_state(_p: Parameters, published: float) -> Range:
    """A saving in KiB, of which one hash state may be taken back."""
    return published - HASH_STATE / KIB, published


def without_w1_and_c(p: Parameters) -> Range:
    """The KiB of gks21's count for strategy 2 (§5.2), less k + 1, with a hash state and seeds."""
    polynomials = p.k * p.l + 4 * p.k + 3 * p.l + 1 - (p.k + 1)
    return polynomials, polynomials + (HASH_STATE + SEEDS) / KIB
