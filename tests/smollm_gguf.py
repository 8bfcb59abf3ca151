"""Turns SmolLM2 or SmolVLM into the files that llama.cpp loads. conda-forge's llama.cpp comes without its converter.

python tests/smollm_gguf.py HuggingFaceTB/SmolLM2-1.7B-Instruct smollm2.gguf
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import urllib3
from huggingface_hub import snapshot_download
from safetensors import safe_open

# SmolVLM's own template, for a message in which llama.cpp has already put the image's marker.
_VLM_CHAT = "<|im_start|>User:{{ messages[0].content }}<end_of_utterance>\nAssistant:"


def downloaded(name):
    return Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))


def convert(folder, out, is_half=True):
    """A build of llama.cpp for any CPU, as conda-forge's is, is slow at half precision."""
    config, tokenizer, settings = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    if is_vlm := "vision_config" in config:
        _convert_vision(folder, config, Path(out).with_suffix(".mmproj"))
        config = {"bos_token_id": 1} | config["text_config"] | {"eos_token_id": 49279}
    writer = gguf.GGUFWriter(out, "llama")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    vocabulary |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_VLM_CHAT if is_vlm else settings["chat_template"])

    _write(writer, folder, gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]), heads, is_half)


def _convert_vision(folder, config, out):
    """For one tile, and no more."""
    writer, vision = gguf.GGUFWriter(out, "clip"), config["vision_config"]
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_image_size(vision["image_size"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(4 * vision["hidden_size"])
    writer.add_vision_block_count(12)
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    _write(writer, folder, gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, 12), {}, is_half=False)


def _write(writer, folder, names, heads, is_half):
    """The weights that `names` knows: those of the text model, or those of the vision tower."""
    with safe_open(folder / "model.safetensors", "pt") as weights:
        for name in weights.keys():  # noqa: SIM118  (it is no dict)
            if not (own := names.get_name(name.replace("text_model.", ""), try_suffixes=(".weight", ".bias"))):
                continue
            tensor = weights.get_tensor(name)
            if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and transformers halves
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            writer.add_tensor(own, (tensor.half() if is_half and tensor.ndim == 2 else tensor.float()).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(folder, *options):
    """The address of llama.cpp on loopback, with the model.gguf in `folder` under the name smol."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"-m model.gguf --alias smol --host 127.0.0.1 --port {port} -t 1 -np 1 -c 2048".split()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [shutil.which("llama-server"), *command, *options], cwd=folder, stdout=log, stderr=log
        ) as process,
    ):
        try:
            while True:
                assert process.poll() is None, (folder / "log").read_text()
                with suppress(urllib3.exceptions.HTTPError):
                    if urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=False).status == 200:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


if __name__ == "__main__":
    convert(downloaded(sys.argv[1]), sys.argv[2], is_half="VLM" not in sys.argv[1])
