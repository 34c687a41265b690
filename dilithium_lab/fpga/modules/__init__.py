"""The paper's optimised modules, clock by clock or bit by bit (section 4)."""

from dilithium_lab.fpga.modules.ntt import run_ntt
from dilithium_lab.fpga.modules.reduction import Reducer, decompose
from dilithium_lab.fpga.modules.sample_in_ball import run_sample_in_ball
from dilithium_lab.fpga.modules.sampler import run_sampler

__all__ = ["Reducer", "decompose", "run_ntt", "run_sample_in_ball", "run_sampler"]
