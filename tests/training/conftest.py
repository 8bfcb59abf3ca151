import huggingface_hub
import pytest

from helpers import lacking


@pytest.fixture
def dual():
    from training_helpers import letter_processor

    return letter_processor()


@pytest.fixture
def clip():
    import transformers

    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz." for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocabulary, [], model_max_length=77)
    return transformers.CLIPProcessor(transformers.CLIPImageProcessorPil(), tokenizer)


@pytest.fixture(scope="session")
def download():
    """Call it in a session's fixture: those are set up before a test's own turn the Hub off."""

    def folder_of(name, *files):
        try:
            return huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "vocab.txt", *files])
        except OSError:
            lacking(f"{name} from the Hub")

    return folder_of


@pytest.fixture(scope="session")
def siglip_folder(download):
    return download("google/siglip-base-patch16-224", "spiece.model")


@pytest.fixture
def siglip(siglip_folder):
    import transformers

    return transformers.AutoProcessor.from_pretrained(siglip_folder)
