import numpy as np
import pytest
import torch
from evaluation_helpers import made_up_set
from PIL import Image

from helpers import write_set


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, threads that wait for each other make small models many times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def cases(isolated):
    """Six cases with images of noise, in `set`. The first one's texts differ only past a small model's token limit."""
    cases = made_up_set("set", 6)
    for number in range(6):
        pixels = np.random.default_rng(number).integers(20, 200, size=(48, 40 + 3 * number), dtype="uint8")
        Image.fromarray(pixels).save(f"set/{number}.png")
    long = "Small left pleural effusion. " * 30
    cases["0"] |= {"report": f"{long}Right pneumothorax.", "omitted": long, "negation": f"{long}No pneumothorax."}
    write_set("set", cases, "mine")
    return cases
