# Builds the applications. Each is one binary, for machines with an NVIDIA GPU and without.
#   make -C examples/applications && build/applications/argmax
BUILD ?= ../../build
OUT ?= $(BUILD)/applications
TILEC ?= $(BUILD)/bin/tilec
ARCH ?= sm_80,cpu
CFLAGS ?= -O2 -Wall -Wextra
vpath %.tile . ../kernels

all: $(OUT)/argmax $(OUT)/overlap $(OUT)/jacobi_graph

$(OUT)/argmax: $(OUT)/argmax.o
$(OUT)/overlap: $(OUT)/logistic.o
$(OUT)/jacobi_graph: $(OUT)/jacobi.o

# Each is one source file, which holds the runtime too.
$(OUT)/%: %.c common.h
	$(CC) $(CFLAGS) -DTILERT_IMPLEMENTATION -I$(BUILD)/include -I$(OUT) $< $(filter %.o,$^) -o $@

$(OUT)/%.o: %.tile
	@mkdir -p $(OUT)
	$(TILEC) $< --arch $(ARCH) -MD -o $@ --header $(OUT)/$*.h

-include $(wildcard $(OUT)/*.d)
