"""`python -m cxr_align` for the installed package. In a checkout, cxr_align.py answers that itself."""

from cxr_align.builder.cli import main

raise SystemExit(main())
