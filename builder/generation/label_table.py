"""The former name of label.py, until cxr_align.py has moved."""

from .label import label

__all__ = ["label"]
