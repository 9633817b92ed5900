#include "worker/fetched_band.h"

static mr_stretch open_stretch(const mr_network *network, uint32_t first, uint32_t band_end,
                               uint32_t width) {
    const uint32_t end = first + MR_CLAMP(width, 1, band_end - first);
    return (mr_stretch){
        .source = mr_network_source_open(network, first, end), .next = first, .end = end};
}

static void close_stretch(mr_stretch *stretch) {
    if (stretch->source) mr_source_close(stretch->source);
    *stretch = (mr_stretch){0};
}

mr_source *mr_fetched_band_lend(mr_fetched_band *band, const mr_network *network,
                                const mr_assignment *reduce) {
    mr_stretch *current = &band->current;
    const uint32_t band_end = reduce->task + 1 + reduce->followers;
    if (current->next != reduce->task) mr_fetched_band_drop(band);
    if (!current->source)
        *current = open_stretch(network, reduce->task, band_end, reduce->stretch_width);
    if (!band->ahead.source && current->end < band_end) {
        band->ahead = open_stretch(network, current->end, band_end, reduce->stretch_width);
        mr_network_source_chain(current->source, band->ahead.source);
    }
    return current->source;
}

/* Only a reduce that succeeds has read up to where the next one's input starts. */
void mr_fetched_band_take_back(mr_fetched_band *band, mr_status status) {
    if (status != MR_OK) {
        mr_fetched_band_drop(band);
    } else if (++band->current.next == band->current.end) {
        close_stretch(&band->current);
        *band = (mr_fetched_band){.current = band->ahead};
    }
}

void mr_fetched_band_drop(mr_fetched_band *band) {
    close_stretch(&band->current);
    close_stretch(&band->ahead);
}
