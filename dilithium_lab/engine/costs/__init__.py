"""What kernels and schedules cost on a toolchain: measured once, kept, and added up."""
