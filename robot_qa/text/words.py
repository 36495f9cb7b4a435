"""Chinese word segmentation."""

import warnings
from functools import cache
from pathlib import Path

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # jieba imports pkg_resources where it finds it
    import jieba


LONGEST_WORD = 16  # characters, in jieba's dictionary


class Frequencies(dict[str, int]):
    """jieba wants every prefix of every word listed at 0. Answering for them is quicker."""

    def __contains__(self, prefix: object) -> bool:
        return len(str(prefix)) <= LONGEST_WORD

    def __missing__(self, _: str) -> int:
        return 0


@cache
def segmenter(dictionary: Path | None = None) -> jieba.Tokenizer:
    """On jieba's whole dictionary, unless given another."""
    tokenizer = jieba.Tokenizer(dictionary)
    # jieba's own start-up unmarshals a cache from the shared temporary folder, which another user
    # could have written.
    with tokenizer.get_dict_file() as file:
        fields = file.read().decode().split()
    counts = list(map(int, fields[1::3]))
    tokenizer.FREQ = Frequencies(zip(fields[::3], counts, strict=True))
    tokenizer.total, tokenizer.initialized = sum(counts), True
    return tokenizer
