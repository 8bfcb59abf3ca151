"""Prints dataset_infos.json from the builder: python .ci/dataset_infos.py > dataset_infos.json"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align

warnings.simplefilter("ignore", cxr_align.CxrAlignWarning)
infos = {}
with tempfile.TemporaryDirectory() as cache:
    for name in cxr_align.CxrAlign.builder_configs:
        info = cxr_align.CxrAlign(name, cache_dir=cache).info
        # No `splits`: datasets would enforce them as row counts, which differ from user to user.
        fields = ("description", "citation", "homepage", "license", "builder_name", "dataset_name", "config_name")
        infos[name] = {field: getattr(info, field) for field in fields}
        infos[name] |= {"version": str(info.version), "features": info.features.to_dict()}
print(json.dumps(infos, indent=1))
