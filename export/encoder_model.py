"""Paper 1's encoder in PyTorch: self-attention layers, an attentive Bi-LSTM, max pooling."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from robot_qa.selection.encoder import ACTS, SAFETY_CLASSES
from robot_qa.selection.vocabulary import RESERVED, Vocabulary
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import syllables

PRETRAINED = "google-bert/bert-base-chinese"
HEAD_WIDTH, POSITIONS, MEMORY = 64, 256, 128
EPSILON = 1e-12


class Encoded(NamedTuple):
    vector: Tensor
    states: Tensor
    attention: Tensor
    safety: Tensor
    act: Tensor
    spans: Tensor


class SelfAttentionLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.mix_norm, self.narrow_norm = (nn.LayerNorm(width, EPSILON) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """`x` holds real tokens only, so that the costly layers never see padding."""
        heads = [
            padded(projection(x), mask).unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for projection in (self.query, self.key, self.value)
        ]
        attended = functional.scaled_dot_product_attention(
            heads[0], heads[1], heads[2], attn_mask=mask[:, None, None]
        )
        x = self.mix_norm(x + self.mix(unpadded(attended.transpose(1, 2).flatten(2), mask)))
        result: Tensor = self.narrow_norm(x + self.narrow(functional.gelu(self.widen(x))))
        return result


def padded(x: Tensor, mask: Tensor) -> Tensor:
    rows = x.new_zeros(mask.numel(), x.shape[1]).index_copy_(0, mask.flatten().nonzero()[:, 0], x)
    return rows.view(*mask.shape, -1)


def unpadded(x: Tensor, mask: Tensor) -> Tensor:
    return x.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])


class EncoderModel(nn.Module):
    def __init__(self, vocabulary: Vocabulary, layers: int = 6, width: int = 768) -> None:
        super().__init__()
        self.characters = nn.Embedding(len(vocabulary.characters) + RESERVED, width)
        self.sounds = nn.Embedding(len(vocabulary.sounds) + RESERVED, width)
        self.positions = nn.Embedding(POSITIONS, width)
        self.input_norm = nn.LayerNorm(width, EPSILON)
        self.layers = nn.ModuleList(SelfAttentionLayer(width) for _ in range(layers))
        self.lstm = nn.LSTM(width, MEMORY, batch_first=True, bidirectional=True)
        self.attend = nn.Linear(2 * MEMORY, 1)
        self.peaks = nn.Linear(2 * MEMORY, width)
        self.safety = nn.Linear(width + 2 * MEMORY, len(SAFETY_CLASSES))
        self.act = nn.Linear(width + 2 * MEMORY, len(ACTS))
        self.spans = nn.Linear(2 * MEMORY, 3)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Encoded:
        places = torch.arange(tokens.shape[1]).expand(len(tokens), -1)
        mask = places < lengths[:, None]
        real = tokens[mask]
        x = self.characters(real[:, 0]) + self.sounds(real[:, 1]) + self.positions(places[mask])
        x = self.input_norm(x)
        for layer in self.layers:
            x = layer(x, mask)
        states = padded(x, mask)
        packed = pack_padded_sequence(states, lengths, batch_first=True, enforce_sorted=False)
        memory = pad_packed_sequence(self.lstm(packed)[0], True, total_length=mask.shape[1])[0]
        attention = self.attend(memory).masked_fill(~mask[..., None], -1e4).softmax(1)
        context = (attention * states).sum(1)
        peaks = memory.masked_fill(~mask[..., None], -1e4).amax(1)
        pooled = torch.cat([context, peaks], 1)
        vector = functional.normalize(context + self.peaks(peaks))
        return Encoded(
            vector,
            states,
            attention[..., 0],
            self.safety(pooled),
            self.act(pooled),
            self.spans(memory),
        )


def batch(rows: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    tokens = nn.utils.rnn.pad_sequence([torch.from_numpy(row) for row in rows], batch_first=True)
    return tokens, torch.tensor([len(row) for row in rows])


def pretrained(texts: Sequence[str], layers: int = 6) -> tuple[EncoderModel, Vocabulary]:
    """BERT's lower layers, with its vocabulary cut to simplified characters and letters."""
    bert = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for name, weight in load_file(hf_hub_download(PRETRAINED, "model.safetensors")).items()
    }
    pieces = Path(hf_hub_download(PRETRAINED, "vocab.txt")).read_text("utf-8").split("\n")
    kept = [piece for piece in pieces if len(piece) == 1 and matching_form(piece) == piece]
    sounds = [syllables(character)[0] for character in kept]
    in_context = {sound for text in texts for sound in syllables(text)}
    vocabulary = Vocabulary("".join(kept), sorted(filter(str.isascii, in_context.union(sounds))))
    model = EncoderModel(vocabulary, layers)

    row_of = {piece: row for row, piece in enumerate(pieces)}
    rows = [row_of[piece] for piece in ["[UNK]", "[CLS]", "[SEP]", *kept]]
    characters = bert["embeddings.word_embeddings.weight"][rows]
    # A syllable starts as a faint blend of the characters that it spells.
    counts, shares = Counter("".join(texts)), torch.zeros(len(model.sounds.weight), len(rows))
    for column, (character, sound) in enumerate(zip(kept, sounds, strict=True), RESERVED):
        shares[vocabulary.sound_ids.get(sound, 0), column] = counts[character] ** 0.5 + 0.01
    blends = functional.normalize(shares, 1) @ (characters - characters.mean(0))
    weights = {
        "characters.weight": characters,
        "sounds.weight": 0.5 * blends,
        "positions.weight": bert["embeddings.position_embeddings.weight"][:POSITIONS]
        + bert["embeddings.token_type_embeddings.weight"][0],
        # With these at zero the model starts as mean pooling, which keeps what BERT knows.
        "attend.weight": torch.zeros_like(model.attend.weight),
        "peaks.weight": torch.zeros_like(model.peaks.weight),
    }
    names = {"input_norm": "embeddings.LayerNorm"}
    for layer in range(len(model.layers)):
        for ours, theirs in {
            "query": "attention.self.query",
            "key": "attention.self.key",
            "value": "attention.self.value",
            "mix": "attention.output.dense",
            "mix_norm": "attention.output.LayerNorm",
            "widen": "intermediate.dense",
            "narrow": "output.dense",
            "narrow_norm": "output.LayerNorm",
        }.items():
            names[f"layers.{layer}.{ours}"] = f"encoder.layer.{layer}.{theirs}"
    for ours, theirs in names.items():
        weights |= {f"{ours}.{part}": bert[f"{theirs}.{part}"] for part in ("weight", "bias")}
    model.load_state_dict(weights, strict=False)
    return model, vocabulary
