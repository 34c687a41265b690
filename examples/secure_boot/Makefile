# `make` goes from a new key to a boot in QEMU. docs/secure-boot.md explains each step.
PYTHON ?= python3
BUILD ?= build
LAB := $(PYTHON) -m dilithium_lab
BUDGET ?= --ram 3KiB --image 6KiB
ARM := arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 -Wall -Wextra -nostartfiles \
  -ffunction-sections -fdata-sections -Wl,--gc-sections

.PHONY: trials
.SECONDARY:
.DELETE_ON_ERROR:

trials: $(addprefix $(BUILD)/,boot.elf owner.sig stranger.sig stranger/key.h)
	arm-none-eabi-size $<
	$(PYTHON) trials.py $(BUILD)

$(BUILD)/%-private.pem $(BUILD)/%-public.pem:
	mkdir -p $(BUILD)
	$(PYTHON) owner.py key $(BUILD)/$*-private.pem $(BUILD)/$*-public.pem

$(BUILD)/%/key.h: $(BUILD)/%-public.pem
	$(LAB) key $< --out $(@D)

$(BUILD)/mldsa/lab.h: Makefile
	$(LAB) export ML-DSA-65 --only verify --stream --target cortex-m0plus $(BUDGET) --out $(@D)

$(BUILD)/boot.elf: boot.c board.c board.h board.ld semihosting.h $(BUILD)/mldsa/lab.h $(BUILD)/owner/key.h
	$(ARM) -T board.ld -I$(BUILD)/mldsa -I$(BUILD)/owner -o $@ boot.c board.c $(BUILD)/mldsa/*.[cS]

$(BUILD)/stage.elf: stage.c stage.ld semihosting.h $(BUILD)/boot.elf
	$(ARM) -T stage.ld -Wl,--just-symbols=$(BUILD)/boot.elf -o $@ stage.c

# Random bytes stand in for the rest of 200 KiB of firmware.
$(BUILD)/image.bin: $(BUILD)/stage.elf
	arm-none-eabi-objcopy -O binary $< $(BUILD)/stage.bin
	cat $(BUILD)/stage.bin /dev/urandom | head -c 204800 > $@

$(BUILD)/%.sig: $(BUILD)/%-private.pem $(BUILD)/image.bin
	$(PYTHON) owner.py sign $^ $@
