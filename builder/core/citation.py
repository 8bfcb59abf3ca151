"""The works that a use of CXR-Align cites, as BibTeX. Those of the sources are in files/terms.toml."""

BENCHMARK = """\
@misc{ko2025cxralign,
  author    = {Ko, Hanbin},
  title     = {{CXR-Align}: A Benchmark for {CXR}-Report Alignment with Negations},
  year      = {2025},
  publisher = {PhysioNet},
  note      = {Version 1.0.0},
  doi       = {10.13026/7ebc-s018}
}
@inproceedings{ko2025bringing,
  author    = {Ko, Hanbin and Park, Chang-Min},
  title     = {Bringing {CLIP} to the Clinic: Dynamic Soft Labels and Negation-Aware Learning for Medical Analysis},
  booktitle = {Proceedings of the IEEE/CVF Conference on Computer Vision and Pattern Recognition (CVPR)},
  pages     = {25897--25906},
  year      = {2025},
  note      = {arXiv:2505.22079}
}
"""
