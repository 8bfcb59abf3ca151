"""Small image-text-to-text models with random weights, each with its real processor class and a chat template."""

import string

import tokenizers
import torch
import transformers as hf
from model_helpers import TOWER

# Larger weights than the default, so that the image and each word move the logits.
TEXT = TOWER | {"num_hidden_layers": 2, "num_key_value_heads": 2, "initializer_range": 0.3, "pad_token_id": 0}
TEXT |= {"vocab_size": 1400, "bos_token_id": 1, "eos_token_id": 2, "max_position_embeddings": 2048}
VISION = TOWER | {"image_size": 16, "patch_size": 4, "initializer_range": 0.3}
SIZE = {"height": 16, "width": 16}
ANSWERS = {"yes": ["Yes", "yes"], "no": ["No", "no"]}


def template(image, order=""):
    return (
        "{{ bos_token }}{% for message in messages %}{{ message.role }}: {% for part in message.content" + order + " %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}{% endfor %}{% endfor %}"
        "{% if add_generation_prompt %}\nassistant:{% endif %}"
    )


def tokenizer(*others, words=("Yes", "yes", "No", "no"), **named):
    """A token for each of `words`, and for each character else."""
    pieces = ["<pad>", "<bos>", "<eos>", "<unk>", *string.printable, *words]
    inner = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1) for piece in pieces], unk_id=3))
    usual = {f"{role}_token": f"<{role}>" for role in ("pad", "bos", "eos", "unk")}
    made = hf.PreTrainedTokenizerFast(
        tokenizer_object=inner, extra_special_tokens=named, model_input_names=["input_ids", "attention_mask"], **usual
    )
    made.add_tokens(list(others), special_tokens=True)
    return made


def gemma3():
    """As MedGemma: image tokens that see each other, and layers whose window is shorter than the chat."""
    words = tokenizer(boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<image_soft_token>")
    images = hf.Gemma3ImageProcessor(size=SIZE)
    text = TEXT | {"head_dim": 8, "sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]}
    config = hf.Gemma3Config(
        text_config=text, vision_config=VISION, mm_tokens_per_image=4, image_token_index=words.image_token_id
    )
    return config, hf.Gemma3Processor(images, words, chat_template=template("<start_of_image>"), image_seq_length=4)


def idefics3():
    """As SmolVLM: an image in tiles."""
    words = tokenizer("<fake_token_around_image>", "<global-img>", image_token="<image>")
    images = hf.Idefics3ImageProcessor(size={"longest_edge": 32}, max_image_size={"longest_edge": 16})
    config = hf.Idefics3Config(text_config=TEXT, vision_config=VISION, image_token_id=words.image_token_id)
    config.pad_token_id = 0
    return config, hf.Idefics3Processor(images, words, image_seq_len=4, chat_template=template("<image>"))


def llava(order=""):
    words = tokenizer(image_token="<image>")
    config = hf.LlavaConfig(
        text_config=hf.LlamaConfig(**TEXT),
        vision_config=hf.SiglipVisionConfig(**VISION),
        image_token_index=words.image_token_id,
        vision_feature_select_strategy="full",
        vision_feature_layer=-1,
    )
    images = hf.SiglipImageProcessor(size=SIZE)
    return config, hf.LlavaProcessor(images, words, patch_size=4, chat_template=template("<image>", order))


def llava_with_the_image_last():
    return llava("|reverse")


def paligemma():
    """Every token of the question sees every other, so nothing before the text can be reused."""
    words = tokenizer(image_token="<image>")
    images = hf.SiglipImageProcessor(size=SIZE, image_seq_length=16)
    config = hf.PaliGemmaConfig(
        text_config=TEXT | {"head_dim": 8},
        vision_config=VISION,
        image_token_index=words.image_token_id,
        projection_dim=16,
        hidden_size=16,
    )
    return config, hf.PaliGemmaProcessor(images, words, chat_template=template("<image>"))


def paligemma_with_a_plain_processor():
    """Only its logits show that what comes before the text depends on the text."""
    (config, _), (_, processor) = paligemma(), llava()
    processor.tokenizer.model_input_names = ["input_ids", "attention_mask", "token_type_ids"]
    return config, processor


def mllama():
    """As Llama 3.2 Vision: the text looks at the image through layers of their own."""
    words = tokenizer("<|python_tag|>", image_token="<|image|>")
    vision = VISION | {"num_global_layers": 1, "attention_heads": 2, "intermediate_layers_indices": [0]}
    del vision["num_attention_heads"]
    config = hf.MllamaConfig(
        text_config=TEXT | {"cross_attention_layers": [1], "rope_scaling": {"rope_type": "default"}},
        vision_config=vision | {"vision_output_dim": 32},
        image_token_index=words.image_token_id,
    )
    return config, hf.MllamaProcessor(hf.MllamaImageProcessor(size=SIZE), words, chat_template=template("<|image|>"))


def t5gemma2():
    """An encoder reads the question, and a decoder answers."""
    _, processor = gemma3()
    text = TEXT | {"head_dim": 8, "layer_types": ["sliding_attention", "full_attention"]}
    image = {"image_token_index": processor.tokenizer.image_token_id}
    encoder = {"text_config": text, "vision_config": VISION, "mm_tokens_per_image": 4, **image}
    return hf.T5Gemma2Config(encoder=encoder, decoder=text, **image), processor


def qwen2_vl():
    """Positions have three axes, and an image takes fewer of them than it has tokens. It needs torchvision."""
    words = tokenizer("<|vision_start|>", "<|vision_end|>", image_token="<|image_pad|>", video_token="<|video_pad|>")
    config = hf.Qwen2VLConfig(
        text_config=TEXT | {"rope_scaling": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 16, "num_heads": 2, "patch_size": 4},
        image_token_id=words.image_token_id,
        video_token_id=words.video_token_id,
        vision_start_token_id=words.convert_tokens_to_ids("<|vision_start|>"),
    )
    images = hf.Qwen2VLImageProcessor(patch_size=4, size={"shortest_edge": 64, "longest_edge": 4096})
    chat = template("<|vision_start|><|image_pad|><|vision_end|>")
    return config, hf.Qwen2VLProcessor(images, words, hf.Qwen2VLVideoProcessor(), chat_template=chat)


def built(architecture):
    config, processor = architecture()
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(config).eval()
    for weight in model.parameters():
        if not weight.any():  # a gate or a projection that starts at zero would shut the image out
            weight.data.normal_(std=0.3)
    return model, processor


def plain_loop(model, processor, prompt, answers=ANSWERS):
    """The score as a user would work it out: the whole model, once for each image and text."""
    ids = {answer: processor.tokenizer.convert_tokens_to_ids(tokens) for answer, tokens in answers.items()}

    @torch.no_grad()
    def forward(image, text):
        content = [{"type": "image"}, {"type": "text", "text": prompt.format(text=text)}]
        chat = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = processor(text=chat, images=image, add_special_tokens=False, return_tensors="pt")
        if model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = torch.tensor([[processor.tokenizer.bos_token_id]])
        chances = model(**inputs).logits[0, -1].double().softmax(0)
        return (chances[ids["yes"]].sum() / chances[ids["no"]].sum()).log().item()

    return forward
