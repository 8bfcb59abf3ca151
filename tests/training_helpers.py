"""Tiny models, and a made-up set in which each image's grey and each text tell the case's number."""

import re

import torch
import transformers
from PIL import Image

from helpers import CASE, write_image, write_set

SHORT = {"id": "a", "image": Image.new("L", (40, 48), 10), "original": "Cardiomegaly.", "negation": "No cardiomegaly."}
LONG = {"id": "b", "image": Image.new("L", (30, 30), 90), "original": CASE["report"], "negation": CASE["negation"]}
PAIR = {
    "id": "c",
    "image_present": Image.new("L", (40, 48), 170),
    "image_absent": Image.new("RGB", (40, 48), (250, 250, 250)),
    "text_present": "There is edema.",
    "text_absent": "There is no edema.",
}
SIZE = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZE["initializer_range"] = 0.3  # with the usual small weights, all inputs give nearly one output
PIXELS = {"size": {"height": 16, "width": 16}, "do_center_crop": False}


def letter_processor():
    """It spells every word, so it needs no download, and `spelled` undoes it."""
    letters = "abcdefghijklmnopqrstuvwxyz0123456789.,-"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *("##" + letter for letter in letters)]
    tokenizer = transformers.BertTokenizer({token: index for index, token in enumerate(tokens)}, model_max_length=512)
    images = transformers.BitImageProcessorPil(**PIXELS, do_normalize=False)
    return transformers.VisionTextDualEncoderProcessor(images, tokenizer)


def spelled(processor, tokens):
    texts = processor.tokenizer.batch_decode(tokens, skip_special_tokens=True)
    return [re.sub(r" ([.,])", r"\1", text) for text in texts]


def tiny(family, processor):
    """A model of the family with random weights."""
    torch.manual_seed(0)
    text = SIZE | {"vocab_size": len(processor.tokenizer)}
    if family == "dual":
        vision = transformers.Dinov2Config(**SIZE, patch_size=8, image_size=16)
        config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(
            vision, transformers.BertConfig(**text)
        )
    else:
        text |= {"eos_token_id": processor.tokenizer.eos_token_id, "bos_token_id": None}
        config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=SIZE)
    return transformers.AutoModel.from_config(config).eval()


def numbered_set(count, folder="my-set"):
    """Odd cases have an effusion and a bright image, even ones cardiomegaly. The texts differ in length."""
    cases = {}
    for number in range(count):
        has, lacks = ("pleural effusion", "cardiomegaly") if number % 2 else ("cardiomegaly", "pleural effusion")
        omitted = f"No {lacks}. {number + 1} mm calcified granuloma." + " No pneumothorax." * (number % 3 == 0)
        cases[str(number)] = {
            "report": f"{has.capitalize()}. {omitted}",
            "chosen": has,
            "location": "end",
            "omitted": omitted,
            "negation": f"{omitted} There is no {has}.",
            "split": "train",
            "patient_id": f"p{number}",
        }
        write_image(f"{folder}/{number}.png", grey=grey_of(number))
    return write_set(folder, cases, "mine")


def grey_of(number):
    return number % 2 * 150 + number
