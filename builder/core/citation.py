"""The works that a use of CXR-Align cites, as BibTeX, by what was used."""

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

MIMIC = """\
@article{johnson2019mimiccxr,
  author  = {Johnson, Alistair E. W. and Pollard, Tom J. and Berkowitz, Seth J. and Greenbaum, Nathaniel R. and
             Lungren, Matthew P. and Deng, Chih-ying and Mark, Roger G. and Horng, Steven},
  title   = {{MIMIC-CXR}, a de-identified publicly available database of chest radiographs with free-text reports},
  journal = {Scientific Data},
  volume  = {6},
  pages   = {317},
  year    = {2019},
  doi     = {10.1038/s41597-019-0322-0}
}
@misc{johnson2024mimiccxrjpg,
  author    = {Johnson, Alistair and others},
  title     = {{MIMIC-CXR-JPG} - chest radiographs with structured labels},
  year      = {2024},
  publisher = {PhysioNet},
  note      = {Version 2.1.0},
  doi       = {10.13026/jsn5-t979}
}
@misc{johnson2019mimiccxrjpg,
  author = {Johnson, Alistair E. W. and others},
  title  = {{MIMIC-CXR-JPG}, a large publicly available database of labeled chest radiographs},
  year   = {2019},
  note   = {arXiv:1901.07042}
}
"""

PHYSIONET = """\
@article{goldberger2000physionet,
  author  = {Goldberger, Ary L. and others},
  title   = {{PhysioBank}, {PhysioToolkit}, and {PhysioNet}: Components of a New Research Resource for Complex
             Physiologic Signals},
  journal = {Circulation},
  volume  = {101},
  number  = {23},
  pages   = {e215--e220},
  year    = {2000}
}
"""

OPENI = """\
@article{demnerfushman2016openi,
  author  = {Demner-Fushman, Dina and others},
  title   = {Preparing a collection of radiology examinations for distribution and retrieval},
  journal = {Journal of the American Medical Informatics Association},
  year    = {2016}
}
"""

CITATION = BENCHMARK + MIMIC + PHYSIONET  # for the published set
