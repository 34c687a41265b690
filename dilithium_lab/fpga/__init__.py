"""The FPGA architecture of Zhao et al. as an executable model. There is no RTL here.

The clock-by-clock and bit-level models of its modules are in `dilithium_lab.fpga.modules`.
"""

from dilithium_lab.fpga.cycles import CycleModel, cycle_model
from dilithium_lab.fpga.files import export
from dilithium_lab.fpga.pictures import ram_map, timeline
from dilithium_lab.fpga.pipeline import Rates
from dilithium_lab.fpga.plan import RamPlan, ram_plan
from dilithium_lab.fpga.testbench import bench_files, readmemh

__all__ = [
    "CycleModel",
    "RamPlan",
    "Rates",
    "bench_files",
    "cycle_model",
    "export",
    "ram_map",
    "ram_plan",
    "readmemh",
    "timeline",
]
