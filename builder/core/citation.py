"""The two works that every use of CXR-Align must cite, as BibTeX."""

CITATION = """\
@misc{ko2025cxralign,
  author    = {Ko, Hanbin},
  title     = {{CXR-Align}: A Benchmark for {CXR}-Report Alignment with Negations},
  year      = {2025},
  publisher = {PhysioNet},
  note      = {Version 1.0.0},
  doi       = {10.13026/7ebc-s018}
}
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
"""
