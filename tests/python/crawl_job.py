"""From a crawl to a corpus, with every kind of step. Usage: crawl_job.py DIR [OPTION=VALUE...]

It reads crawl/, blocked.csv and q.bin, which test_corpus.make_inputs writes.
"""

import sys
from urllib.parse import urlsplit

import millrace as mr


def extract(record):
    if record["type"] == "response":
        mr.counter("pages")
        lang, text = record["body"].decode().split(" ", 1)
        yield {"domain": urlsplit(record["url"]).hostname, "lang": lang, "text": text}


def load(path, device):
    with open(path) as file:
        good = file.read().strip()
    return lambda docs: [0.75 if good in d["text"] else 0.25 for d in docs]


class Score:
    def __init__(self):
        self.model = load("q.bin", device=mr.slot())

    def __call__(self, docs):
        return [d | {"q": q} for d, q in zip(docs, self.model(docs), strict=True)]


docs = (
    mr.read("crawl/*.warc.gz")
    .flat_map(extract)
    .join(mr.read("blocked.csv"), key="domain", how="anti")
    .map_batches(Score, size=256)
    .filter(lambda d: d["q"] > 0.5, rejects="low_quality")
    .dedup("text", near=0.8)
)

if __name__ == "__main__":
    options = {"format": "parquet", **dict(word.split("=") for word in sys.argv[2:])}
    result = docs.shuffle(seed=1).write(
        sys.argv[1], partition_by="lang", part_size="512M", resume=True, **options
    )
    print(result.counters)
