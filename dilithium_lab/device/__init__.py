"""C for microcontrollers: generating it, building it, and measuring it on an emulated core."""
