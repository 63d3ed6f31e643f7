# Sweeps a kernel's tile size and warps, and prints a table and a heat map.
#   make -j -C examples/sweep
# Only what a change touches is compiled and timed again. Each point is a file, BLOCK_WARPS.so.
BUILD ?= ../../build
TILEC ?= $(BUILD)/bin/tilec
TILERUN ?= $(BUILD)/bin/tilerun
BLOCKS ?= 512 1024 2048 4096 8192
WARPS ?= 1 2 4 8
N ?= 16777216
ifndef DEVICE
DEVICE := $(shell $(TILERUN) devices 2>/dev/null | sed 's/ .*//; q')
endif
ARCH := $(shell $(TILERUN) devices 2>/dev/null | sed -n 's/^$(DEVICE) .*--arch //p')
OUT ?= $(BUILD)/sweep
CODE := $(OUT)/$(ARCH)
TIMES := $(OUT)/$(subst :,,$(DEVICE))_$(N)
POINTS := $(foreach block,$(BLOCKS),$(addprefix $(block)_,$(WARPS)))

.PHONY: report
.DELETE_ON_ERROR:

report: $(POINTS:%=$(TIMES)/%.csv)
	@cat $^ > $(OUT)/sweep.csv
	@awk -v picture=$(OUT)/sweep.svg -f report.awk $(OUT)/sweep.csv

$(POINTS:%=$(CODE)/%.so): $(CODE)/%.so: swish.tile
	@mkdir -p $(@D)
	$(TILEC) $< --arch $(ARCH) -DBLOCK=$(firstword $(subst _, ,$*)) -Dwarps=$(lastword $(subst _, ,$*)) -MD -o $@

# Timing starts once all compiling has ended, and tilerun lets one process at a time onto a device.
$(TIMES)/%.csv: $(CODE)/%.so | $(POINTS:%=$(CODE)/%.so)
	@mkdir -p $(@D)
	$(TILERUN) bench $< --device $(DEVICE) N=$(N) --csv > $@

-include $(wildcard $(CODE)/*.d)
