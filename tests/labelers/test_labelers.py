"""The labelers, on checkpoints and tables built here. No test asks the Hub for CheXbert's weights."""

import gzip
import hashlib
import json
import random
import shutil
import sys
import threading
import tracemalloc
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pyarrow
import pyarrow.parquet
import pytest
import torch
import transformers
from tokenizers import BertWordPieceTokenizer

from cxr_align import CxrAlignError, CxrAlignWarning, generate
from cxr_align.builder.core.findings import FINDINGS, Label
from cxr_align.builder.core.reports import Report
from cxr_align.builder.files.tables import csv_bytes
from cxr_align.builder.labelers import _network, chexbert, labeler_named
from helpers import dicom_id, patient, python, study

YES, NO, MAYBE = Label.POSITIVE, Label.NEGATIVE, Label.UNCERTAIN
HEADS = [
    *("Enlarged Cardiomediastinum", "Cardiomegaly", "Lung Opacity", "Lung Lesion", "Edema", "Consolidation"),
    *("Pneumonia", "Atelectasis", "Pneumothorax", "Pleural Effusion", "Pleural Other", "Fracture"),
    *("Support Devices", "No Finding"),
]
WORDS = ["small", "large", "left", "right", "effusion", "edema", "nodule", "fracture", "mild", "cardiomegaly"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "##s", *WORDS]
RELEASED = ("StanfordAIMI/RRG_scorers", "6646433b3ad83a10f6e141db76d0ece44312b236")
BERT = ("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594")


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """An empty cache and no Hub. The library reads its environment only when it is imported."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


def reports_of(*texts):
    return [Report(str(number), text) for number, text in enumerate(texts)]


def labelled(value, reports):
    return list(labeler_named(value)(reports))


def sha(path):
    return f"sha256:{hashlib.sha256(Path(path).read_bytes()).hexdigest()}"


# Choosing


@pytest.mark.parametrize("name", ["rules", "Rules"])
def test_rules_label_what_describes_the_image(name):
    Path(name).mkdir()
    labeler = labeler_named(name)
    reports = reports_of("HISTORY: Pneumonia.\nFINDINGS: Small left effusion. No pneumothorax.")
    assert list(labeler(reports)) == [{"Pleural Effusion": YES, "Pneumothorax": NO}]
    assert (labeler.name, labeler.inputs) == ("rules", {})


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("rule", "Did you mean 'rules'"),
        ("CheXpert", "Did you mean 'chexbert'.*label table"),
        ("chexbrt:weights/chexbert.pth", "Did you mean 'chexbert'"),
        ("rules:mine.toml", "takes nothing after its name"),
        ("labels.csv", "labels.csv does not exist"),
        (Path("labels"), "labels does not exist"),
        ("weights.pth", "weights.pth does not exist"),
        ("chexbert:weights/chexbert.pth", "chexbert.pth does not exist"),
        ("chexbert:.", "chexbert.pth does not exist"),
        ("chexbert:", "follows 'chexbert:' must be a path"),
        ("chexbert:https://example.invalid/chexbert.pth", "not a URL"),
        (".", "is a folder"),
        ("", "must be a path"),
        (None, "must be a path"),
    ],
)
def test_a_mistaken_labeler_is_explained(value, message):
    with pytest.raises(CxrAlignError, match=message):
        labeler_named(value)


def test_only_chexbert_imports_torch():
    script = f"""
import sys, cxr_align
from cxr_align.builder.labelers import labeler_named
labeler_named("rules"), labeler_named({table(row("1"))!r})
print({{"torch", "transformers"}} & set(sys.modules))
"""
    assert python("-c", script).stdout == "set()\n"


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_a_missing_extra_is_named(package, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(CxrAlignError, match=r"\[models\]"):
        patch.delitem(sys.modules, _network.__name__)
        patch.setitem(sys.modules, package, None)
        labeler_named("chexbert")


# CheXbert


def seeded_heads(width):
    torch.manual_seed(1)
    return [torch.nn.Linear(width, 2 if number == 13 else 4) for number in range(14)]


def tiny(width=128, layers=2):
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(VOCABULARY),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=max(1, width // 64),
        intermediate_size=24,
        initializer_range=0.2,
    )
    return transformers.BertModel(config).eval(), seeded_heads(width)


def state_of(bert, heads):
    state = {f"bert.{key}": value for key, value in bert.state_dict().items()}
    for number, head in enumerate(heads):
        state |= {f"linear_heads.{number}.{key}": value for key, value in head.state_dict().items()}
    return state


def fixed(classes):
    """Weights whose heads give these classes, and otherwise 0, whatever the text."""
    state = state_of(*tiny(width=8, layers=1))
    for number in range(14):
        state[f"linear_heads.{number}.weight"].zero_()
        state[f"linear_heads.{number}.bias"].zero_()[classes.get(number, 0)] = 1
    return state


def save(state, path="model/chexbert.pth", prefix="module.", vocabulary=VOCABULARY, **options):
    """As the released file is laid out."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    optimizer = torch.optim.Adam([torch.nn.Parameter(torch.zeros(1))]).state_dict()
    weights = {prefix + key: value for key, value in state.items()}
    torch.save({"epoch": 3, "model_state_dict": weights, "optimizer_state_dict": optimizer}, path, **options)
    if vocabulary:
        Path(path).with_name("vocab.txt").write_text("\n".join(vocabulary) + "\n")
    return path


@torch.no_grad()
def forward(bert, heads, tokens):
    """One text alone, through the modules that the checkpoint was saved from."""
    first = bert(torch.tensor([tokens if len(tokens) <= 512 else tokens[:511] + tokens[-1:]])).last_hidden_state[0, 0]
    classes = {name: int(head(first).argmax()) for name, head in zip(HEADS, heads, strict=True)}
    return {name: {1: YES, 2: NO, 3: MAYBE}[number] for name, number in classes.items() if number}


@pytest.mark.parametrize("workers", [1, 2])
def test_generate_chooses_among_chexberts_positives(workers):
    checkpoint = save(fixed({HEADS.index("Fracture"): 1, HEADS.index("Edema"): 1}))
    Path("reports.csv").write_text("id,report\n1,Mild cardiomegaly. Left rib fracture.\n2,Mild cardiomegaly.\n")
    result = generate("reports.csv", "set", labeler=f"chexbert:{checkpoint}", workers=workers)
    assert (result.findings, result.excluded) == ({"Fracture": 1}, {"no statement affirms a labelled finding": 1})
    provenance = json.loads(Path("set/provenance.json").read_text())
    assert provenance["options"]["labeler"] == "chexbert" and sha(checkpoint) in provenance["inputs"].values()


def tiny_tokens(text):
    return [VOCABULARY.index(word) for word in ["[CLS]", *text.lower().replace(".", " .").split(), "[SEP]"]]


def sentence(length, seed):
    """No word follows itself, since a doubled word is mended before labelling."""
    chance = random.Random(seed)
    return " ".join(chance.choice(WORDS[n % 2 :: 2]) for n in range(length)).capitalize() + "."


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        ({3: 1, 8: 2}, {"Lung Lesion": YES, "Pneumothorax": NO}),
        ({0: 3, 13: 1}, {"Enlarged Cardiomediastinum": MAYBE, "No Finding": YES}),
        ({}, {}),
    ],
)
def test_heads_are_reported_by_name(classes, labels):
    assert labelled(save(fixed(classes)), reports_of("Mild edema.")) == [labels]


@pytest.mark.parametrize("prefix", ["module.", ""])
@pytest.mark.parametrize("extra", [{}, {"bert.embeddings.position_ids": torch.arange(512)[None]}])
@pytest.mark.parametrize("is_zip", [True, False])
def test_checkpoints_of_any_age_load(prefix, extra, is_zip):
    path = save(fixed({4: 1}) | extra, prefix=prefix, _use_new_zipfile_serialization=is_zip)
    assert labelled(path, reports_of("Mild edema.")) == [{"Edema": YES}]


def test_bare_weights_in_half_precision_load_with_a_tokenizer_json():
    torch.save({key: value.half() for key, value in fixed({4: 1}).items() if "pooler" not in key}, "weights.BIN")
    BertWordPieceTokenizer({word: number for number, word in enumerate(VOCABULARY)}).save("tokenizer.json")
    assert labelled("weights.BIN", reports_of("Mild edema.")) == [{"Edema": YES}]


@pytest.mark.parametrize(
    "value", ["my/chexbert.pth", Path("my/chexbert.pth"), "chexbert:my/chexbert.pth", "CheXbert:my", "chexbert:~/my"]
)
def test_provenance_has_digests_and_no_path(value, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    save(fixed({}), "my/chexbert.pth")
    labeler = labeler_named(value)
    assert labeler.name == "chexbert"
    assert labeler.inputs == {"chexbert.pth": sha("my/chexbert.pth"), "vocab.txt": sha("my/vocab.txt")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"linear_heads.13.weight": None, "linear_heads.13.bias": None}, "lacks 'linear_heads.13.bias'"),
        ({"bert.encoder.layer.0.output.dense.bias": None}, "lacks 'bert.encoder.layer.0.output"),
        ({"bert.embeddings.word_embeddings.weight": None}, "lacks the matrix"),
        ({"linear_heads.14.bias": torch.zeros(4)}, "unknown tensors 'linear_heads.14.bias'"),
        ({"linear_heads.2.weight": torch.zeros(2, 8)}, "wrong shape in 'linear_heads.2.weight'"),
        ({"linear_heads.2.bias": torch.full([4], torch.nan)}, "not finite"),
        ({"linear_heads.2.bias": "text"}, "no model_state_dict of tensors"),
    ],
)
def test_other_structures_are_refused(change, message):
    path = save({key: value for key, value in (fixed({}) | change).items() if value is not None})
    with pytest.raises(CxrAlignError, match=message):
        labeler_named(path)


def test_a_checkpoint_with_other_objects_is_not_unpickled():
    with pytest.raises(CxrAlignError, match="objects other than tensors"):
        labeler_named(save(fixed({}) | {"settings": Report("1", "")}))


@pytest.mark.parametrize("damage", [lambda data: data[:2000], lambda data: b"", lambda data: b"<html>Log in</html>"])
def test_a_damaged_checkpoint_is_refused(damage):
    path = Path(save(fixed({})))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CxrAlignError, match="cut off"):
        labeler_named(path)


@pytest.mark.parametrize(
    ("vocabulary", "message"),
    [
        (VOCABULARY[:-1], "has 16 tokens, but the checkpoint has 17"),
        ([*VOCABULARY, "more"], "has 18 tokens"),
        (WORDS, "not a BERT vocabulary"),
        ([word.replace("UNK", "X") for word in VOCABULARY], "not a BERT vocabulary"),
        (None, "Can't get vocab.txt .* put that file beside"),
    ],
)
def test_a_wrong_or_missing_vocabulary_is_refused(vocabulary, message):
    with pytest.raises(CxrAlignError, match=message):
        labeler_named(save(fixed({}), vocabulary=vocabulary))


def test_batches_give_what_each_report_gives_alone(monkeypatch):
    monkeypatch.setattr(chexbert, "_WINDOW", 25)
    monkeypatch.setattr(_network, "_BATCH_TOKENS", 40)
    model = tiny()
    texts = ["", *(sentence(3 + seed % 5 * 4, seed) for seed in range(60))]
    expected = [forward(*model, tiny_tokens(text)) for text in texts]
    assert len(set(map(str, expected))) > 30
    labeler = labeler_named(save(state_of(*model)))
    shapes = []
    labeler._network._model.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    assert labeler(reports_of(*texts)) == expected
    assert labeler(reports_of(*texts[::-1])) == expected[::-1]
    assert labeler([]) == []
    assert max(rows for rows, _ in shapes) > 1
    assert max(rows * length for rows, length in shapes) <= 40


def test_chexbert_never_reads_the_history():
    model = tiny()
    text = "INDICATION: Large right nodule.\n \n FINDINGS:  Small left\n effusion.\n \n IMPRESSION: Mild edema"
    expected = forward(*model, tiny_tokens("Small left effusion. Mild edema."))
    assert expected != forward(*model, tiny_tokens("Large right nodule. Small left effusion. Mild edema."))
    assert labelled(save(state_of(*model)), reports_of(text)) == [expected]


def test_a_long_report_keeps_511_tokens_and_the_separator():
    model = tiny()
    texts = [sentence(509, 0), sentence(510, 1), sentence(2000, 2)]
    labeler = labeler_named(save(state_of(*model)))
    with pytest.warns(CxrAlignWarning, match="512 tokens, so it missed the end of 2 reports: '1', '2'"):
        assert labeler(reports_of(*texts)) == [forward(*model, tiny_tokens(text)) for text in texts]
    assert labeler._network.tokens(texts[2])[0] == [*tiny_tokens(texts[2])[:511], VOCABULARY.index("[SEP]")]


def test_the_released_copy_is_taken_from_the_cache_at_its_pinned_revision(hub_cache):
    with pytest.raises(CxrAlignError, match=r"chexbert\.pth from StanfordAIMI.* not in the cache.*chexbert:PATH"):
        labeler_named("chexbert")
    save(fixed({4: 1}))
    for (repository, revision), name in [(RELEASED, "chexbert.pth"), (BERT, "vocab.txt")]:
        snapshot = hub_cache / f"models--{repository.replace('/', '--')}" / "snapshots" / revision
        snapshot.mkdir(parents=True)
        shutil.copy(Path("model", name), snapshot)
    labeler = labeler_named("chexbert")
    assert labeler(reports_of("Mild edema.")) == [{"Edema": YES}]
    assert set(labeler.inputs) == {"chexbert.pth", "vocab.txt"}


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files`, each bytes or a status with the Hub's code for it."""

    def do_HEAD(self):
        answer = self.server.files.get(self.path, (404, "RepoNotFound"))
        status, code, data = (200, "", answer) if isinstance(answer, bytes) else (*answer, b"")
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def test_a_hub_repository_is_downloaded_or_the_cause_is_named(tmp_path):
    outcomes = {
        "org/name": "{'Edema': <Label.POSITIVE",
        "org/name@v2": "{'Fracture': <Label.NEGATIVE",
        "org/name@v3": "no such revision",
        "org/empty": "no such file",
        "org/absent": "no such repository",
        "org/gated": "not logged in",
        "org/a..b": "not a repository's name",
    }
    script = """
import json, sys, cxr_align
from cxr_align.builder.labelers import labeler_named
from cxr_align.builder.core.reports import Report
for place in sys.argv[1:]:
    try:
        print(json.dumps(str(labeler_named(f"chexbert:{place}")([Report("1", "Mild edema.")]))))
    except cxr_align.CxrAlignError as error:
        print(json.dumps(str(error)))
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {
            "/org/name/resolve/main/chexbert.pth": Path(save(fixed({4: 1}))).read_bytes(),
            "/org/name/resolve/v2/chexbert.pth": Path(save(fixed({11: 2}))).read_bytes(),
            "/org/name/resolve/v3/chexbert.pth": (404, "RevisionNotFound"),
            "/org/empty/resolve/main/chexbert.pth": (404, "EntryNotFound"),
            "/org/gated/resolve/main/chexbert.pth": (403, "GatedRepo"),
            "/{}/resolve/{}/vocab.txt".format(*BERT): Path("model/vocab.txt").read_bytes(),
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        home = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_TOKEN": ""}
        result = python("-c", script, *outcomes, **hub, **home)
        server.shutdown()
    assert result.returncode == 0, result.stderr
    for wanted, line in zip(outcomes.values(), result.stdout.splitlines(), strict=True):
        assert wanted in json.loads(line)


@pytest.fixture(scope="session")
def pretrained():
    """bert-base-uncased's folder. A session's fixtures are set up before a test's own turn the Hub off."""
    try:
        names = ("config.json", "vocab.txt", "model.safetensors")
        files = [huggingface_hub.hf_hub_download(BERT[0], name, revision=BERT[1]) for name in names]
    except OSError as error:
        pytest.skip(f"needs {BERT[0]} from the Hub ({type(error).__name__})")
    return Path(files[0]).parent


def test_a_full_size_checkpoint_agrees_with_a_plain_forward_pass(pretrained, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(pretrained.parents[2]))
    bert, heads = transformers.BertModel.from_pretrained(pretrained).eval(), seeded_heads(768)
    tokenizer = transformers.BertTokenizer.from_pretrained(pretrained)
    texts = [
        "Small left pleural effusion.",
        "Large right pleural effusion.",
        "No pneumothorax. Bibasilar atelectasis, greater on the LEFT.",
        "A 3.5 cm nodule lies behind the heart. Café-au-lait spots of 40 µm.",
        "",
        "The tube ends above the carina. " * 80 + "Moderate cardiomegaly.",
    ]
    expected = [forward(bert, heads, tokenizer.encode(text)) for text in texts]
    assert len(set(map(str, expected))) >= 5
    path = Path(save(state_of(bert, heads), vocabulary=None))
    labeler = labeler_named(path)
    path.unlink()  # 440 MB
    with pytest.warns(CxrAlignWarning, match="1 report: '5'"):
        assert labeler(reports_of(*texts)) == expected


# Label tables


def row(*keys, **cells):
    return [*keys, *(cells.get(name.replace(" ", "_"), "") for name in FINDINGS)]


def table(*rows, keys=("id",), findings=FINDINGS, name="labels.csv", separator=","):
    data = "".join(separator.join(cells) + "\n" for cells in [[*keys, *findings], *rows]).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def mimic_reports():
    """As `generate` reads them: named after the image, or after the study where there is no frontal one."""
    return [Report(dicom_id(n) if n else study(n), "", study_id=study(n)) for n in range(3)]


def mimic_rows(keys):
    return [row(*keys(2), Lung_Opacity="-1.0"), row(*keys(0)), row(*keys(1), Edema="1.0", Fracture="0.0")]


MIMIC_LABELS = [{}, {"Edema": YES, "Fracture": NO}, {"Lung Opacity": MAYBE}]


@pytest.mark.parametrize("spelling", ["{}", "s{}", "{}.0"])
def test_mimics_table_is_joined_by_study(spelling):
    rows = mimic_rows(lambda n: (patient(n), spelling.format(study(n))))
    name = table(*rows, keys=("subject_id", "study_id"), name="mimic-cxr-2.0.0-chexpert.csv.gz")
    labeler = labeler_named(name)
    assert (labeler.name, labeler.inputs) == ("table", {name: sha(name)})
    assert list(labeler(mimic_reports())) == MIMIC_LABELS
    assert list(labeler([Report(f"s{study(n)}", "") for n in range(3)])) == MIMIC_LABELS
    assert list(labeler([])) == []


@pytest.mark.parametrize(
    "rename", [str.upper, lambda name: name.replace(" ", "."), lambda name: name.replace("Lung Op", "Airspace Op")]
)
def test_columns_are_matched_by_name(rename):
    rows = [[cells[0], *cells[:0:-1]] for cells in mimic_rows(lambda n: [study(n)])]
    name = table(*rows, keys=["Study ID"], findings=[rename(name) for name in FINDINGS[::-1]])
    assert labelled(name, mimic_reports()) == MIMIC_LABELS


@pytest.mark.parametrize("spelling", ["{}", "s{}"])
def test_our_own_labels_of_mimic_go_back_to_its_images(spelling):
    name = table(*mimic_rows(lambda n: [spelling.format(study(n))]))
    assert labelled(name, mimic_reports()) == MIMIC_LABELS


def test_our_own_labels_go_back_to_ids_of_any_spelling():
    ids = ["=1+1", "+2", "-3", "@4", "'5", "5", "007", "7", "7.0", "s7", "NA", "a,b"]
    rows = [row(key, **{finding.replace(" ", "_"): "1"}) for key, finding in zip(ids, FINDINGS, strict=False)]
    Path("labels.csv").write_bytes(csv_bytes([["id", *FINDINGS], *rows]))
    assert labelled("labels.csv", [Report(key, "") for key in ids]) == [{name: YES} for name in FINDINGS[: len(ids)]]


@pytest.mark.parametrize("column", ["id", "uid", "dicom_id"])
def test_a_reports_own_id_comes_before_its_study(column):
    name = table(row("1.0", "8", Edema="1"), row("2", "8", Edema="0"), keys=(column, "study_id"))
    reports = [Report("2", "", study_id="8"), Report("1", "", study_id="s8"), Report("3", "", study_id="8")]
    with pytest.warns(CxrAlignWarning, match="no row for 1 of 3 reports: '3'"):
        assert labelled(name, reports) == [{"Edema": NO}, {"Edema": YES}, None]


def test_the_study_serves_where_no_id_matches():
    name = table(*mimic_rows(lambda n: (str(n), study(n))), keys=("id", "study_id"))
    assert labelled(name, mimic_reports()) == MIMIC_LABELS


@pytest.mark.parametrize(
    ("column", "cell", "report"),
    [
        ("id", "1", Report("a", "", study_id="1")),
        ("id", study(1), Report("a", "", study_id=study(1))),
        ("id", "1", Report(dicom_id(1), "", study_id="1")),
        ("id", "7", Report("007", "")),
        ("id", "s7", Report("7", "")),
        ("study_id", "1", Report("1", "")),
        ("study_id", study(1), Report(study(1), "", study_id=study(2))),
    ],
)
def test_unrelated_numberings_are_never_joined(column, cell, report):
    with pytest.raises(CxrAlignError, match=f"No row .* its {column} holds '{cell}'.* has the id '{report.id}'"):
        labelled(table(row(cell, Edema="1"), keys=[column]), [report])


@pytest.mark.parametrize("column", ["uid", "study_id"])
def test_an_id_that_only_numbers_the_rows_is_noticed(column):
    name = table(row("1", "2", Edema="1"), row("2", "1"), keys=("id", column))
    with pytest.raises(CxrAlignError, match=f"id and {column} disagree .* report '1'"):
        labelled(name, [Report(key, "", study_id=key) for key in "12"])


def test_values_as_programs_write_them():
    spellings = {YES: "1 1.0 1,0 +1 1.000e+00 yes", NO: "0 0.0 0,0 -0.0", MAYBE: "-1 -1.0 -1,0 \N{MINUS SIGN}1"}
    cases = [(value, {"Edema": status}) for status, values in spellings.items() for value in values.split()]
    cases += [(value, {}) for value in ["", " ", "NaN", "nan", "NA", "<NA>", "NULL"]]
    name = table(*(row(str(n), Edema=value) for n, (value, _) in enumerate(cases)), separator=";")
    assert labelled(name, reports_of(*[""] * len(cases))) == [labels for _, labels in cases]


def test_a_parquet_table_of_floats():
    columns = {name: [None, None] for name in FINDINGS} | {"id": [1.0, 0.0], "Edema": [float("nan"), -1.0]}
    pyarrow.parquet.write_table(pyarrow.table(columns), "labels.parquet")
    assert labelled("labels.parquet", reports_of("", "")) == [{"Edema": MAYBE}, {}]


@pytest.mark.parametrize("value", ["2", "0.5", "10", "1e1", "-2", "perhaps"])
def test_other_values_are_refused(value):
    with pytest.raises(CxrAlignError, match=f"labels.csv, line 3: Edema is '{value}'"):
        labeler_named(table(row("0"), row("1", Edema=value)))


def test_a_repeated_row_must_agree():
    assert labelled(table(row("0", Edema="1"), row("0", Edema="1.0")), reports_of("")) == [{"Edema": YES}]
    with pytest.raises(CxrAlignError, match=f"different labels for the study_id 's{study(0)}'"):
        labelled(table(row(study(0), Edema="1"), row(f"s{study(0)}"), keys=["study_id"]), mimic_reports())


def test_missing_findings_are_named():
    with pytest.warns(CxrAlignWarning, match="no column for Atelectasis, Cardiomegaly, Consolidation, Enlarged"):
        assert labelled(table(["0", "1", "x"], findings=["edema", "notes"]), reports_of("")) == [{"Edema": YES}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Path,Edema\na.jpg,1\n", "no column 'id'.*study_id"),
        ("id,report\n1,Mild edema.\n", "no column for any finding"),
        ("id,Lung Opacity,Airspace Opacity\n1,1,0\n", "two columns for Lung Opacity"),
        ("id,Edema\n,1\n", "line 2 has no id"),
        ("id,Edema\n", "a header and no labels"),
        ("id,Edema\n1,Mild edema.\n", "Edema is <text not shown>"),
    ],
)
def test_other_tables_are_refused(text, message):
    Path("labels.csv").write_text(text)
    with pytest.raises(CxrAlignError, match=message):
        labeler_named("labels.csv")


def test_a_row_takes_little_memory():
    chance = random.Random(0)
    rows = [[study(n), *chance.choices(["1.0", "0.0", "-1.0", ""], k=14)] for n in range(5000)]
    name = table(*rows, keys=["study_id"])
    tracemalloc.start()
    labeler = labeler_named(name)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200 * len(rows)
    assert len(list(labeler(mimic_reports()))) == 3
