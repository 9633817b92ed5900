#include "format/locate.h"

#include "base/memory.h"

#include <inttypes.h>

char *mr_place_name(const mr_input_file *input, uint64_t number) {
    return number ? mr_sprintf("%s:%" PRIu64, input->name, number) : mr_strdup(input->name);
}

char *mr_input_locate(mr_line_counter *counter, const mr_input_file *input,
                      const mr_format_spec *format, uint64_t offset) {
    const mr_format_spec own = mr_format_spec_of_file(format, input);
    return mr_place_name(input, mr_format_of(&own)->number(counter, input, &own, offset));
}
