from functools import cache

from dilithium_lab.fpga import ram_plan

plan = cache(ram_plan)
