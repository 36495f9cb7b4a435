"""Chinese word segmentation."""

import warnings
from functools import cache
from pathlib import Path

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # jieba imports pkg_resources where it finds it
    import jieba


@cache
def segmenter(dictionary: Path | None = None) -> jieba.Tokenizer:
    """On jieba's whole dictionary, unless given another."""
    tokenizer = jieba.Tokenizer(dictionary)
    # jieba's own start-up unmarshals a cache from the shared temporary folder, which another user
    # could have written. Reading the dictionary is no slower.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer
