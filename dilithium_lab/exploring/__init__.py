"""The whole trade-off between RAM and time, to read, draw and pick from."""

from dilithium_lab.exploring.front import Front, explore
from dilithium_lab.exploring.plot import plot_fronts

__all__ = ["Front", "explore", "plot_fronts"]
