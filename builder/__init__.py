"""The package behind `cxr_align`. Only the names that `cxr_align` itself exports are public."""

__version__ = "0.3.0"
