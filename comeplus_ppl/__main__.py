"""``python -m comeplus_ppl`` is the ``comeplus`` command."""

from .cli import main

raise SystemExit(main())
