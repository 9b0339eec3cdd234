"""What transformers makes of 2,000 varied strings: token ids, and the hidden states of a few.

usage: transformers_models.py OUT [MODEL...]

Without a model, it makes tiny random ones, and saves each in every form that checkpoints come in.
"""

import json
import random
import shutil
import sys
import unicodedata
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import save_file

PHRASES = [
    "The quick brown fox isn't here; they've gone, I'm told... We'll see!",
    "Größenwahn über Äpfel, Straße ẞ",
    "L'œuvre naïve du garçon à Noël",
    "İstanbul'da ılık ışık",
    "Tiếng Việt có dấu",
    "Съешь ещё этих мягких булок",
    "ΟΔΟΣ και ὀδυσσεύς",
    "图神经网络的内存预算，很重要。",
    "東京でグラフを学ぶ ｶﾞｷﾞ がぎ",
    "한국어 문장입니다",
    "مرحبا بالعالم ﷺ",
    "שָׁלוֹם עולם",
    "नमस्ते दुनिया क़",
    "สวัสดีน้ำ",
    "😀 👩‍👩‍👧 🇩🇪 ❤️ 👍🏽 🧬",
    "ﬁne ½ x² ㎏ Ｗｉｄｅ ™ ① Ⅳ …",
    "3.14 1,000,000 2024-05-06 $5 €7 50% a_b@c.org https://x.example/a?b=1#c",
    "[SEP] [MASK] </s> <s> <mask> <pad> <unk> <extra_id_0> [unk] ##ing ▁ Ġ",
    "tab\there\nnew\r\nline\x0b\x0c\x85\xa0\u2003\u2028\u3000end",
    "nul\x00 bell\x07 soft\xadhyphen zero\u200bwidth \ufeff \ufffd \ue000 \u202e",
    "“quoted” — ‘dash’ «guillemets» ¿qué? (a)[b]{c}<d> ^`|~",
    "sooooo goooood!!!!!!! ------- ....... ======= 0000000 hahahaha",
]


def varied_strings():
    draw = random.Random(0)
    words = " ".join(PHRASES).split(" ")
    letters = "".join(PHRASES)
    strings = ["", " ", "  a  b  ", "x" * 101, "é" * 100, " ".join(PHRASES * 8), *PHRASES]
    strings += [unicodedata.normalize("NFD", phrase) for phrase in PHRASES] + [phrase.upper() for phrase in PHRASES]
    while len(strings) < 2000:
        kind = len(strings) % 5
        if kind == 0:
            strings.append("".join(draw.choices(letters, k=draw.randint(1, 40))))
        else:
            count = draw.randint(400, 700) if len(strings) % 100 == 1 else draw.randint(1, 25)
            strings.append(
                "".join(word + draw.choice(["", " ", " ", " ", "  "]) for word in draw.choices(words, k=count))
            )
    return strings


def train_vocabularies(folder):
    corpus = PHRASES[:-4] * 3 + ["".join(map(chr, range(33, 127)))]
    for name, lowers in (("cased", False), ("uncased", True)):
        (folder / name).mkdir()
        pieces = tokenizers.BertWordPieceTokenizer(lowercase=lowers)
        pieces.train_from_iterator(corpus, vocab_size=700, show_progress=False)
        pieces.save_model(str(folder / name))
        (folder / name / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": lowers}))
    (folder / "pairs").mkdir()
    pairs = tokenizers.ByteLevelBPETokenizer()
    pairs.train_from_iterator(
        corpus, 600, show_progress=False, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    )
    pairs.save_model(str(folder / "pairs"))
    t5_ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    for name, file, ids in (("fairseq", "sentencepiece.bpe.model", {}), ("t5", "spiece.model", t5_ids)):
        (folder / name).mkdir()
        with (folder / name / file).open("wb") as model:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(corpus),
                model_writer=model,
                vocab_size=330,
                hard_vocab_limit=False,
                minloglevel=2,
                **ids,
            )


def tiny_models(folder):
    """Each family's folders, which all hold the same model."""
    train_vocabularies(folder)
    bert = {"hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 40}
    t5 = {"d_model": 24, "num_layers": 3, "num_heads": 2, "d_kv": 8, "d_ff": 40}
    roberta = bert | {"max_position_embeddings": 514, "type_vocab_size": 1}
    families = {
        "bert": ("cased", "BertForMaskedLM", "BertTokenizer", bert),
        "distilbert": ("uncased", "DistilBertModel", "BertTokenizer", {"dim": 24, "n_layers": 3, "n_heads": 2}),
        "roberta": ("pairs", "RobertaModel", "RobertaTokenizer", roberta | {"hidden_act": "gelu_new"}),
        "xlm-roberta": ("fairseq", "XLMRobertaForMaskedLM", "XLMRobertaTokenizer", roberta),
        "camembert": ("fairseq", "CamembertModel", "CamembertTokenizer", roberta),
        "t5": ("t5", "T5EncoderModel", "T5Tokenizer", t5),
        "mt5": ("t5", "MT5ForConditionalGeneration", "T5Tokenizer", t5),
    }
    for index, (family, (vocabulary, model_class, tokenizer_class, sizes)) in enumerate(families.items()):
        torch.manual_seed(0)
        tokenizer = getattr(transformers, tokenizer_class).from_pretrained(folder / vocabulary)
        model = getattr(transformers, model_class)(transformers.AutoConfig.for_model(family, vocab_size=800, **sizes))
        for parameter in model.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        new, old = folder / f"{family}-new", folder / f"{family}-old"
        model.save_pretrained(new, max_shard_size="50KB" if index % 2 else "1GB")
        tokenizer.save_pretrained(new)
        shutil.copytree(folder / vocabulary, old)
        shutil.copy(new / "config.json", old)
        weights = model.state_dict()
        for name in list(weights):  # as conversion from TensorFlow left them
            weight = weights.pop(name)
            name = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")
            weights[name] = weight.t().contiguous().t() if index < 2 and weight.dim() == 2 else weight
        torch.save(weights, old / "pytorch_model.bin", _use_new_zipfile_serialization=index % 2 == 1)
        yield family, [str(new), str(old)]


def main():
    transformers.logging.set_verbosity_error()
    out = Path(sys.argv[1])
    strings = varied_strings()
    cases = []
    for name, sources in [(name, [name]) for name in sys.argv[2:]] or tiny_models(out):
        ids = transformers.AutoTokenizer.from_pretrained(sources[0])(strings, truncation=True, max_length=512)[
            "input_ids"
        ]
        is_camembert = transformers.AutoConfig.from_pretrained(sources[0]).model_type == "camembert"
        encoder = transformers.CamembertModel if is_camembert else transformers.AutoModelForTextEncoding
        model = encoder.from_pretrained(sources[0], dtype=torch.float32).eval()
        with torch.no_grad():
            states = {str(i): model(torch.tensor([ids[i]])).last_hidden_state[0] for i in [0, *range(5, 28)]}
        file = out / f"{len(cases)}.safetensors"
        save_file(states, file)
        cases.append({"name": name, "sources": sources, "ids": ids, "states": str(file)})
    (out / "expected.json").write_text(json.dumps({"strings": strings, "cases": cases}))


main()
