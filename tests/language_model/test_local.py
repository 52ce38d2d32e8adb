"""Scoring through transformers: on tiny random models, and on a real one if it is named."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

import agentlab
from agentlab.learners.language_model.prompts import Prompt

pytestmark = pytest.mark.skipif(not find_spec("transformers"), reason="needs the extra `llm`")

WORDS = ["?", "</s>", "a", "b", "c", "d", "say", "user", "model"]
OPTIONS = ("a", "b c d", "b d", "a c")


def tiny(kind, folder="model", seed=0):
    import tokenizers
    import torch
    import transformers

    vocabulary = tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "?")
    words = tokenizers.Tokenizer(vocabulary)
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
    sizes = {"vocab_size": len(WORDS), "hidden_size": 16, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 1, "bos_token_id": 1, "eos_token_id": 1}
    auto = transformers.AutoModelForCausalLM
    if kind in ("llama", "mistral"):
        sizes |= {"sliding_window": 3, "num_key_value_heads": 1} if kind == "mistral" else {}
        tokenizer.chat_template = "user {{ messages[0].content }} model "
        sizes |= {"intermediate_size": 16, "initializer_range": 0.5}
    elif kind == "gpt2":
        sizes |= {"n_positions": 32, "initializer_range": 0.5}
    else:
        auto = transformers.AutoModelForSeq2SeqLM
        sizes |= {"d_ff": 16, "num_decoder_layers": 1, "decoder_start_token_id": 0}
    torch.manual_seed(seed)
    auto.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def load(folder):
    from agentlab.learners.language_model.local import LocalModel

    return LocalModel(folder, 4, "float32", "cpu")


def token_by_token(model, kind, text, option):
    import torch

    given = {"gpt2": f"{text} say", "t5": text}.get(kind, f"user {text} model say")
    given, written, chance = [WORDS.index(word) for word in given.split()], [], 1.0
    for token in map(WORDS.index, option.split()):
        inputs = {"input_ids": given + written}
        if kind == "t5":
            inputs = {"input_ids": given, "decoder_input_ids": [0, *written]}
        logits = model.network(**{k: torch.tensor([v]) for k, v in inputs.items()}).logits
        chance *= logits[0, -1].softmax(-1)[token].item()
        written.append(token)
    return chance


@pytest.mark.parametrize("kind", ["llama", "mistral", "gpt2", "t5"])
@pytest.mark.slow
def test_batched_probabilities_are_exact_for_options_of_any_length(kind, monkeypatch):
    """Later batches start as earlier ones did, wholly or in part. Mistral has a sliding window."""
    monkeypatch.setattr("agentlab.learners.language_model.local.MOST_PADDING", 99)
    model, replies, texts = load(tiny(kind)), {}, []
    for batch in (
        ["d c b a b", "a", "c c", "b a d d a c b", "d"],
        ["b a d d c", "b a d a a a", "b a d d a c b c"],
        ["b a d d"],
    ):
        prompts = [Prompt(text, OPTIONS, (0, 1, 2, 3), 0, reply="say") for text in batch]
        model.ask(prompts, replies.__setitem__)
        texts += batch
    assert (model.prefixes is not None) == (kind in ("llama", "gpt2"))
    if model.prefixes:
        known, _ = model.prefixes.start([model.encode(prompts[0])[0]], 1)
        assert known >= 4
    assert len(replies) == len(texts)
    for prompt, reply in replies.items():
        expected = [token_by_token(model, kind, prompt.text, option) for option in OPTIONS]
        expected[0] -= expected[3]  # "a", and not "a c"
        assert reply.chances == pytest.approx(expected, rel=1e-3)


def test_no_code_of_a_models_folder_is_run():
    folder = Path(tiny("gpt2"))
    (folder / "own.py").write_text("open('ran', 'w').close()")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(agentlab.InputError, match="agentlab never runs"):
        load(str(folder))
    assert not Path("ran").exists()


def test_other_weights_are_another_revision_and_bad_input_gets_one_message():
    assert load(tiny("gpt2", "one")).revision == load(tiny("gpt2", "same")).revision
    assert load("one").revision != load(tiny("gpt2", "other", seed=1)).revision
    with pytest.raises(agentlab.InputError, match="the model takes 32"):
        agentlab.discover("mouse", model="hf/one")
    with pytest.raises(agentlab.InputError, match="no folder"):
        load("./none")


@pytest.mark.skipif(
    not os.environ.get("AGENTLAB_MODEL"), reason="set AGENTLAB_MODEL to download one"
)
def test_a_small_real_model_is_asked_and_is_no_agent(command):
    model = f"learner.model={os.environ['AGENTLAB_MODEL']}"
    status, out, err = command(
        "discover", "mouse", "--learner", "llm", model, "budget.model_calls=200", "--out", "run"
    )
    assert status == 0, err
    report = agentlab.load_run("run").report
    assert report["verdict"] == "undecided", out
    assert 0 < report["model_calls"] <= 200
    assert report["language_model"]["mass_on_options"] > 0.2
