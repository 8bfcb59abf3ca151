"""Prints dataset_infos.json from the builder's configs: python .ci/dataset_infos.py > dataset_infos.json"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cxr_align.builder.loading.configs import CONFIGS, VERSION

infos = {}
for name, config in CONFIGS.items():
    # No `splits`: datasets would enforce them as row counts, which differ from user to user.
    infos[name] = {field: getattr(config.info(), field) for field in ("description", "citation", "homepage", "license")}
    infos[name] |= {"builder_name": "cxr_align", "dataset_name": "cxr_align", "config_name": name}
    infos[name] |= {"version": str(VERSION), "features": config.features.to_dict()}
print(json.dumps(infos, indent=1))
