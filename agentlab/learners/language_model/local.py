"""A local model, through transformers: the exact probability of each option, in batches."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from agentlab.errors import InputError
from agentlab.learners.language_model.keys import one_line
from agentlab.learners.language_model.prefixes import (
    PrefixCache,
    Tokens,
    common_length,
    is_reusable,
)
from agentlab.learners.language_model.prompts import Prompt
from agentlab.learners.language_model.replies import Reply
from agentlab.protocol import Floats
from agentlab.signatures import signature

SAMPLES, SAMPLE_BYTES = 64, 2**16
"""A folder's files are told apart by so many stretches of each, since weights may be huge."""
MOST_PADDING = 1.08
"""How much longer than its shortest a batch's prompts may be on a CPU, where each token costs."""

type Encoded = tuple[Tokens, list[Tokens]]
"""The tokens that the model is given, and those with which each option would go on."""


class LocalModel:
    """`name` is a folder, or a model on the Hugging Face hub. None of its code is run."""

    exact = True
    libraries = ("transformers",)

    def __init__(self, name: str, batch_size: int, dtype: str, device: str | None) -> None:
        try:
            import transformers
        except ImportError:
            raise InputError(
                "a local model needs transformers: pip install '.[llm]' in the checkout"
            ) from None
        folder = Path(name).expanduser()
        if not folder.is_dir() and name.startswith((".", "/", "~")):
            raise InputError(f"there is no folder {name}")
        source, safe = str(folder) if folder.is_dir() else name, {"trust_remote_code": False}
        auto: Any = transformers
        best = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            self.on_cpu = torch.device(device or best).type == "cpu"
            if dtype == "auto" and self.on_cpu:
                dtype = "float32"  # most processors only emulate half precision, and slowly
            config = auto.AutoConfig.from_pretrained(source, **safe)
            self.seq2seq = bool(config.is_encoder_decoder)
            kind = auto.AutoModelForSeq2SeqLM if self.seq2seq else auto.AutoModelForCausalLM
            self.tokenizer = auto.AutoTokenizer.from_pretrained(source, **safe)
            # A model's own config could name a kernel, which is code on the hub.
            no_kernels = dict.fromkeys(("attn_implementation", "experts_implementation"))
            self.network, loaded = kind.from_pretrained(
                source, dtype=dtype, output_loading_info=True, **safe, **no_kernels
            )
            self.network.to(device or best).eval()
            reuse = self.on_cpu and not self.seq2seq and is_reusable(self.network)
        except Exception as error:
            cause = one_line(error)
            if "trust_remote_code" in str(error):
                cause = "it needs code from its repository, which agentlab never runs"
            raise InputError(f"cannot load the model {name}: {cause}") from None
        if missing := sorted(loaded["missing_keys"]):
            raise InputError(f"{name} is no whole language model: it has no weights {missing[0]}")
        self.batch_size, self.prefixes = batch_size, PrefixCache() if reuse else None
        self.revision = _digest(folder) if folder.is_dir() else _commit(name)

    def ask(self, prompts: Sequence[Prompt], keep: Callable[[Prompt, Reply], None]) -> None:
        for batch in self._batches(prompts):
            try:
                with torch.inference_mode():
                    scored = self.log_chances([tokens for tokens, _ in batch])
            except torch.OutOfMemoryError:
                raise InputError("the model ran out of memory: lower learner.batch_size") from None
            for ((_, options), prompt), row in zip(batch, scored, strict=True):
                if row.isnan().any():
                    raise InputError("the model's probabilities are NaN: try learner.dtype=float32")
                chances = _exclusive(options, row.double().exp().numpy())
                keep(prompt, Reply(chances=tuple(chances.tolist())))

    def _batches(self, prompts: Sequence[Prompt]) -> Iterator[list[tuple[Encoded, Prompt]]]:
        """Of prompts of much the same length; and of one wording, if its start can be reused."""
        groups: dict[str, list[tuple[Encoded, Prompt]]] = {}
        for prompt in prompts:
            group = groups.setdefault(prompt.wording if self.prefixes else "", [])
            group.append((self.encode(prompt), prompt))
        for coded in groups.values():
            coded.sort(key=lambda item: len(item[0][0]))
            while batch := coded[: self.batch_size]:
                if self.on_cpu:
                    longest = MOST_PADDING * len(batch[0][0][0])
                    batch = [item for item in batch if len(item[0][0]) <= longest]
                del coded[: len(batch)]
                yield batch

    def close(self) -> None:
        """The weights go when nothing refers to them."""

    def encode(self, prompt: Prompt) -> Encoded:
        tokenizer = self.tokenizer
        if self.seq2seq:
            given = tuple(tokenizer(prompt.text).input_ids)
            options = tokenizer(list(prompt.options), add_special_tokens=False).input_ids
            return given, [tuple(option) for option in options]
        text = f"{prompt.text}\n"
        if chat := bool(tokenizer.chat_template):
            text = tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt.text}],
                add_generation_prompt=True,
                tokenize=False,
                enable_thinking=False,
            )
        # Whole texts are tokenised, since an option's first token may take in the space before it.
        replies = (f"{prompt.reply} {option}".lstrip() for option in prompt.options)
        whole = tokenizer(
            [text + reply for reply in replies], add_special_tokens=not chat
        ).input_ids
        split = common_length([tokens[:-1] for tokens in whole])
        limit = getattr(self.network.config, "max_position_embeddings", None)
        if limit and (longest := max(map(len, whole))) > limit:
            raise InputError(
                f"a prompt has {longest:,} tokens, and the model takes {limit:,}: lower "
                "learner.trials, or use a smaller world"
            )
        return tuple(whole[0][:split]), [tuple(tokens[split:]) for tokens in whole]

    def log_chances(self, batch: Sequence[Encoded]) -> list[torch.Tensor]:
        """For each prompt, the log probability that the reply starts with each option.

        An option's stem is all of it but its last token. The model reads each longest stem once,
        so options of one token share a single pass.
        """
        stems: list[tuple[int, Tokens]] = []
        rows: dict[tuple[int, Tokens], int] = {}
        for i, (_, options) in enumerate(batch):
            for option in sorted(options, key=len, reverse=True):
                if (i, option[:-1]) not in rows:
                    rows |= {(i, option[:size]): len(stems) for size in range(len(option))}
                    stems.append((i, option[:-1]))
        score = self._after_encoder if self.seq2seq else self._after_prompt
        logs = [row.float().log_softmax(-1) for row in score([given for given, _ in batch], stems)]
        return [
            torch.stack(
                [logs[rows[i, o[:-1]]][range(len(o)), list(o)].sum() for o in options]
            ).cpu()
            for i, (_, options) in enumerate(batch)
        ]

    def _after_encoder(self, given: Sequence[Tokens], stems: Sequence[tuple[int, Tokens]]) -> Any:
        """For each stem, logits with axes (position in the option, token)."""
        tokens, mask = self._padded(given)
        states = self.network.get_encoder()(input_ids=tokens, attention_mask=mask)[0]
        owners, start = [i for i, _ in stems], self.network.generation_config.decoder_start_token_id
        return self.network(
            encoder_outputs=(states[owners],),
            attention_mask=mask[owners],
            decoder_input_ids=self._padded([(start, *stem) for _, stem in stems])[0],
            use_cache=False,
        ).logits

    def _after_prompt(self, given: Sequence[Tokens], stems: Sequence[tuple[int, Tokens]]) -> Any:
        """The same. Padding comes last, where no causal model sees it, so it needs no mask."""
        tokens, _ = self._padded([given[i] + stem for i, stem in stems])
        known, cache = self.prefixes.start(given, len(stems)) if self.prefixes else (0, None)
        options = {
            "cache": cache,
            "use_cache": cache is not None,
            "logits_to_keep": tokens.shape[1] + 1 - min(map(len, given)),
        }
        takes = signature(self.network.forward).parameters
        options = {key: value for key, value in options.items() if key in takes}
        logits = self.network(tokens[:, known:], **options).logits
        if self.prefixes:
            self.prefixes.keep(given[0], cache)
        skipped = tokens.shape[1] - logits.shape[1]
        return [
            row[len(given[i]) - 1 - skipped :][: len(stem) + 1]
            for row, (i, stem) in zip(logits, stems, strict=True)
        ]

    def _padded(self, rows: Sequence[Tokens]) -> tuple[Any, Any]:
        """The tokens, and the mask of those that are no padding."""
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        tokens = torch.nn.utils.rnn.pad_sequence(tensors, True, -1).to(self.network.device)
        return tokens.clamp(min=0), (tokens >= 0).long()


def _exclusive(options: Sequence[Tokens], chances: Floats) -> Floats:
    """A reply that starts with "gold" may go on to "golden", and is then the longer option."""
    own = chances.copy()
    for i in sorted(range(len(options)), key=lambda i: -len(options[i])):
        size = len(options[i])
        own[i] -= sum(own[j] for j, o in enumerate(options) if o[size:] and o[:size] == options[i])
    return np.maximum(own, 0)


def _commit(name: str) -> str:
    from transformers.utils.hub import cached_file

    return Path(str(cached_file(name, "config.json"))).parent.name


def _digest(folder: Path) -> str:
    content = hashlib.blake2b(digest_size=20)
    kinds = (".json", ".safetensors", ".bin", ".model", ".txt", ".jinja")
    for path in sorted(p for p in folder.iterdir() if p.suffix in kinds and p.is_file()):
        size = path.stat().st_size
        content.update(f"{path.name} {size}".encode())
        with path.open("rb") as file:
            for start in range(0, size, max(size // SAMPLES, SAMPLE_BYTES)):
                file.seek(start)
                content.update(file.read(SAMPLE_BYTES))
    return content.hexdigest()
