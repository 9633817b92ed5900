# For `make test-arm64`: builds the unit tests of the vector routines for arm64, and runs them under
# qemu. The whole engine would take minutes, so this builds only the sources that those tests reach,
# and the linker drops the functions that would need more.

TESTS := scan csv_scan decimal fold_table minhash
SOURCES := tests/unit/support.c src/format/csv_scan.c src/shuffle/aggregate/numbers.c \
    $(patsubst %,src/shuffle/%.c,fold_table hot_table key_table total total_batch) \
    $(patsubst %,src/base/%.c,buffer cpu decimal error exact folder footer log machine_fault memory \
                              numeral scan)

TARGET := aarch64-linux-gnu
ROOT := $(OUT)/root/usr
FLAGS := -std=gnu17 -O2 -Wall -Wextra -Wshadow -Wconversion -Werror -Wno-unused-parameter \
    -Wno-missing-field-initializers -ffunction-sections -fdata-sections -MMD -MP -D_GNU_SOURCE \
    -Isrc -Iinclude -I$(OUT)/generated -isystem $(ROOT)/include -isystem $(ROOT)/include/$(TARGET)
LIBRARIES := -L$(ROOT)/lib/$(TARGET) -lcmocka -l:libgmp.a -l:libutf8proc.a -l:libxxhash.a -lm
PROTOS := $(wildcard src/*/*.proto src/*/*/*.proto)

.PHONY: all
.SECONDARY:

all: $(TESTS:%=run-%)

run-%: $(OUT)/test_%
	qemu-aarch64 -L /usr/$(TARGET) -E LD_LIBRARY_PATH=$(ROOT)/lib/$(TARGET) $<

$(OUT)/test_%: $(OUT)/tests/unit/test_%.o $(SOURCES:%.c=$(OUT)/%.o) $(OUT)/shortest.o
	@$(TARGET)-g++ -Wl,--gc-sections -o $@ $^ $(LIBRARIES)

$(OUT)/%.o: %.c $(OUT)/generated/complete
	@mkdir -p $(@D)
	@$(TARGET)-gcc $(FLAGS) -c -o $@ $<

$(OUT)/shortest.o: src/base/shortest.cpp
	@$(TARGET)-g++ -std=c++17 -O2 -Isrc -Iinclude -c -o $@ $<

$(OUT)/generated/complete: $(PROTOS)
	@mkdir -p $(@D)
	@protoc-c --proto_path=src --c_out=$(@D) $^
	@touch $@

-include $(wildcard $(OUT)/src/*/*.d $(OUT)/src/*/*/*.d $(OUT)/tests/unit/*.d)
